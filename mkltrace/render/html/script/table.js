// A table that filters, sorts and turns pages. It takes over the markup of tables.py, which has the first rows.
import { addMenu, addSearchBox, showValue } from "./controls.js";
import { d3 } from "./d3.js";
import { count, formatAs, plural, signed } from "./format.js";
import { compileFilter, exactly } from "./query.js";
import { numberOrNull } from "./rows.js";
import { choice, choose, linkTo } from "./state.js";

const PAGE_SIZES = [10, 50, 500];
const PAGE_TURNS = [
  ["First", () => 1],
  ["Previous", (page) => page - 1],
  ["Next", (page) => page + 1],
  ["Last", (_, pageCount) => pageCount],
];

export class Table {
  #data;
  #rows;
  #card;
  #shown;
  #box;
  #sizeMenu;

  constructor(data, rows) {
    this.#data = data;
    this.#rows = rows;
    this.#card = d3.select(document.getElementById(data.id));
    const headings = this.#card.selectAll("th").nodes(); // one for each column that is not hidden
    this.#shown = data.columns
      .filter((column) => !column.isHidden)
      .map((column, index) => ({ column, style: headings[index].className, nominalRows: new Set(column.nominalRows) }));

    this.#card.select(".static").remove();
    this.#addFilter();
    this.#addSortButtons();
    this.#addPager();
  }

  get #firstPage() {
    return { [`${this.#data.id}.page`]: "" };
  }

  #addFilter() {
    const { id, title } = this.#data;
    const bar = this.#card.insert("div", ".scroll").attr("class", "controls");
    const example = this.#rows.column("args") ? "dgemm n=64" : "a word";
    this.#box = addSearchBox(bar, id, `Filter ${title}`, this.#firstPage).attr("placeholder", `Filter: ${example}`);
    bar.append("p").attr("role", "status");
    this.#card.select("table").insert("tfoot", "tfoot").attr("class", "total");
  }

  #addSortButtons() {
    const headings = this.#card.selectAll("th").data(this.#shown).text("");
    headings
      .append("button")
      .style("white-space", ({ column }) => (column.heading.includes(" ") ? null : "nowrap")) // Firefox splits GB/s
      .text(({ column }) => column.heading);
    headings.on("click", (_, { column }) => {
      const sort = this.#sort();
      const startsLargest = column.isNumeric && column.unit !== "identifier";
      const isDescending = sort.column === column ? !sort.isDescending : startsLargest;
      choose({ [`${this.#data.id}.sort`]: (isDescending ? "-" : "") + column.key, ...this.#firstPage });
    });
  }

  #addPager() {
    const { id, pageSize } = this.#data;
    const pager = this.#card.insert("div", ".note").attr("class", "controls pager");
    pager.append("p");
    const sizes = d3.sort(new Set([pageSize, ...PAGE_SIZES])).map((size) => [size, count(size)]);
    this.#sizeMenu = addMenu(pager, `${id}.rows`, "Rows", sizes, this.#firstPage);
    pager
      .selectAll("button")
      .data(PAGE_TURNS)
      .join("button")
      .text(([label]) => label);
  }

  /** Returns the chosen order. `-gflops` means the largest first. */
  #sort() {
    const { id, sortedBy } = this.#data;
    const text = choice(`${id}.sort`) || (sortedBy ? `-${sortedBy}` : "");
    return { column: this.#rows.column(text.replace(/^-/, "")), isDescending: text.startsWith("-") };
  }

  draw() {
    const text = choice(this.#data.id);
    const filter = compileFilter(text, this.#rows);
    const { column, isDescending } = this.#sort();
    const order = column ? this.#rows.orderBy(column, isDescending) : d3.range(this.#rows.size);
    const matches = order.filter(filter.matches);

    showValue(this.#box, text);
    const direction = isDescending ? "descending" : "ascending";
    this.#card.selectAll("th").attr("aria-sort", (shown) => (shown.column === column ? direction : null));
    this.#drawTotal(matches, filter);
    this.#drawPage(matches);
  }

  #drawTotal(matches, filter) {
    const all = plural(this.#rows.size, this.#data.noun);
    const sums = new Map(this.#rows.columns.map((column) => [column, sumOf(column, matches)]));
    const isFiltered = filter.terms.length > 0;
    const status = [`${count(matches.length)} of ${all} match${describeSums(sums)}.`, ...filter.remarks];
    if (this.#data.leftOut) status.push(`Not searched: ${this.#data.leftOut}, which the page does not hold.`);
    this.#card.select("[role=status]").text(isFiltered ? status.join(" ") : "");
    this.#card.select(".controls").attr("data-filter", isFiltered ? choice(this.#data.id) : null);

    const hasTotal = matches.length > 1 && this.#shown.some(({ column }) => sums.get(column) !== null);
    const label = `All ${count(matches.length)}`;
    const cells = this.#shown.map(({ column, style }, index) => {
      const sum = sums.get(column);
      return { column, style, text: index === 0 ? label : sum === null ? "" : formatNumber(sum, column) };
    });
    drawRows(this.#card.select("tfoot.total"), hasTotal ? [cells] : []);
  }

  #drawPage(matches) {
    const { id, pageSize: usualSize } = this.#data;
    const pageSize = Math.min(wholeNumberOr(choice(`${id}.rows`), usualSize), PAGE_SIZES.at(-1));
    const pageCount = Math.max(Math.ceil(matches.length / pageSize), 1);
    const page = Math.min(wholeNumberOr(choice(`${id}.page`), 1), pageCount);
    const start = (page - 1) * pageSize;
    const rows = matches.slice(start, start + pageSize);
    const cellsOfRows = rows.map((row) => this.#cellsOf(row));
    drawRows(this.#card.select("tbody"), cellsOfRows);

    const pager = this.#card.select(".pager").attr("hidden", matches.length <= Math.min(pageSize, usualSize) || null);
    pager.select("p").text(`${count(start + 1)} to ${count(start + rows.length)} of ${count(matches.length)}`);
    showValue(this.#sizeMenu, String(pageSize));
    const pageAfter = ([, turn]) => Math.min(Math.max(turn(page, pageCount), 1), pageCount);
    pager
      .selectAll("button")
      .attr("aria-disabled", (turn) => pageAfter(turn) === page) // one that is disabled outright would lose the focus
      .on("click", (_, turn) => this.#turnTo(pageAfter(turn)));
  }

  #turnTo(page) {
    choose({ [`${this.#data.id}.page`]: String(page) });
    const card = this.#card.node();
    if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
  }

  #cellsOf(row) {
    const cells = this.#shown.map(({ column, style, nominalRows }) => {
      const value = column.values[row];
      if (typeof value === "number") {
        return { column, style, text: (nominalRows.has(row) ? "~" : "") + formatNumber(value, column) };
      }
      return { column, style: value && column.unit === "rate" ? `${style} blank` : style, text: value ?? "" };
    });
    const { detail } = this.#data;
    const terms = detail?.keys.map((key) => [fieldName(key), this.#rows.column(key).values[row]]);
    if (terms?.every(([, value]) => value !== null)) {
      cells[0].link = linkTo(detail.id, terms.map((term) => exactly(...term)).join(" "));
    }
    return cells;
  }
}

/** Returns a column's sum over these rows, or null if it does not add up or none has a number. */
function sumOf(column, rows) {
  const numberAt = (row) => numberOrNull(column.values[row]);
  return column.addsUp && rows.some((row) => numberAt(row) !== null) ? d3.sum(rows, numberAt) : null;
}

/** Returns the main sums in words: ": 9,575 calls, 10.5 s". The row of totals has the others. */
function describeSums(sums) {
  const known = [...sums].filter(([column, sum]) => sum !== null && ["calls", "time_ns"].includes(column.key));
  known.sort(([a], [b]) => a.key.localeCompare(b.key));
  const parts = known.map(([{ key, unit }, sum]) => (key === "calls" ? plural(sum, "call") : formatAs(unit, sum)));
  return parts.length ? `: ${parts.join(", ")}` : "";
}

function drawRows(section, cellsOfRows) {
  const rows = section.html("").selectAll("tr").data(cellsOfRows).join("tr");
  const cells = rows
    .selectAll("td")
    .data((own) => own)
    .join("td")
    .attr("class", (cell) => cell.style || null)
    .attr("data-label", (cell) => cell.column.heading);
  cells.filter((cell) => !cell.link).text((cell) => cell.text);
  cells
    .filter((cell) => cell.link)
    .append("a")
    .attr("href", (cell) => cell.link)
    .text((cell) => cell.text);
}

function formatNumber(value, column) {
  return column.isChange ? signed(column.unit, value) : formatAs(column.unit, value);
}

function fieldName(key) {
  return key === "name" ? "routine" : key;
}

/** Parses a whole number from the address, which anyone can edit, or returns the fallback. */
function wholeNumberOr(text, fallback) {
  return /^[1-9]\d*$/.test(text) ? Number(text) : fallback;
}
