// The rows of one table, kept as columns. A row is known by its index.
import { d3 } from "./d3.js";

export class Rows {
  #defined = new Map();
  #fields = new Map();
  #orders = new Map();
  #texts;

  /** A value is a number, a text or null. In a numeric column, a text says why there is no number. */
  constructor(columns) {
    this.columns = columns;
    this.size = columns[0].values.length;
  }

  column(key) {
    return this.columns.find((column) => column.key === key);
  }

  /** All the text that shows in each row, in lower case. */
  get texts() {
    const shown = this.columns.filter((column) => !column.isHidden && (!column.isNumeric || column.unit === "rate"));
    const textOf = (row) => shown.map(({ values }) => (typeof values[row] === "string" ? values[row] : "")).join("\n");
    this.#texts ??= d3.range(this.size).map((row) => textOf(row).toLowerCase());
    return this.#texts;
  }

  /** Adds a field to filter by. `valuesOf` is called when a filter first needs it. */
  define(name, valuesOf) {
    this.#defined.set(name, valuesOf);
  }

  /** Returns the column, the argument (`n`) or the product (`m*n`) that a filter means by a name, if any. */
  field(name) {
    if (!this.#fields.has(name)) this.#fields.set(name, this.#fieldNamed(name));
    return this.#fields.get(name);
  }

  /** Returns the rows in a column's order. Those without a value come last either way, and ties keep their order. */
  orderBy(column, isDescending) {
    const id = `${column.key} ${isDescending}`;
    if (!this.#orders.has(id)) {
      const keys = column.values.map(column.isNumeric ? numberOrNull : naturalOrderKey);
      const sign = isDescending ? -1 : 1;
      const all = d3.range(this.size);
      const known = all.filter((row) => keys[row] !== null);
      known.sort((a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0));
      this.#orders.set(id, known.concat(all.filter((row) => keys[row] === null)));
    }
    return this.#orders.get(id);
  }

  #fieldNamed(name) {
    if (this.#defined.has(name)) return { values: this.#defined.get(name)() };
    if (name === "within" && this.column("region")) return { values: this.column("region").values, isPath: true };
    const column = this.columns.find((each) => namesOf(each).includes(name));
    return column ?? (name.includes("*") ? this.#product(name) : this.#argument(name));
  }

  /** Only the column of arguments counts: a line of source or the name of a region can have `n=64` too. */
  #argument(name) {
    // n=64. Where a diff has moved several alike, n=k=64 -> 96, and then both values count.
    const pattern = new RegExp(`(?:^|[\\s=])${name}=(?:\\w+=)*(\\{[^}]*\\}|[^\\s,;]+(?: -> \\d+)?)`, "i");
    const valueIn = (text) => pattern.exec(text)?.[1].replace(" -> ", ",") ?? null;
    const values = this.column("args")?.values.map(valueIn).map(asNumberIfItIsOne) ?? [];
    return values.some((value) => value !== null) ? { values } : undefined;
  }

  #product(name) {
    const factors = name.split("*").map((factor) => factor && this.field(factor));
    if (!factors.every(Boolean)) return undefined;
    const productAt = (row) => factors.reduce((product, { values }) => product * (values[row] ?? NaN), 1);
    return {
      values: d3
        .range(this.size)
        .map(productAt)
        .map((value) => (Number.isNaN(value) ? null : value)),
    };
  }
}

export function numberOrNull(value) {
  return typeof value === "number" ? value : null;
}

/** Returns the names of a column in a filter: `time_ns`, headed Time, has `time_ns` and `time`. */
function namesOf({ key, heading }) {
  return [key, key.replace(/_(ns|percent)$/, ""), heading.toLowerCase().replace(/\W/g, "")];
}

function asNumberIfItIsOne(text) {
  return /^-?\d+$/.test(text) ? Number(text) : text;
}

/** Returns a key that sorts n=9 before n=10. `localeCompare` would take seconds for 100,000 rows. */
function naturalOrderKey(value) {
  if (value === null) return null;
  return String(value)
    .toLowerCase()
    .replace(/\d+/g, (digits) => String.fromCharCode(48 + digits.length) + digits);
}
