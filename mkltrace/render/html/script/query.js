// The language of a filter. A row must match every term:
//
//     dgemm  -query  n=2  k>=64  m*n=1k..4k  time>5ms  routine=?gemm,?syrk  site="a b.py:12"
//
// A bare word is a routine's whole name if there is one, else any text that has it. A value in quotes is taken
// letter for letter.

const TERM = new RegExp(
  String.raw`(?<not>-(?=\S))?` +
    String.raw`(?:(?<field>[a-z_][\w*]*)\s*(?<operator><=|>=|!=|=|<|>)\s*)?` +
    String.raw`(?:"(?<quoted>(?:[^"\\]|\\.)*)"?|(?<word>\S*))`,
  "gi",
);
const QUANTITY = /^(?<number>-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?<unit>[a-zµ%]*)$/i;
const TIME_UNITS = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, "": 1e9 }; // as on the command line
const COUNT_UNITS = { "": 1, "%": 1, k: 1e3, m: 1e6, g: 1e9 };
const COMPARISONS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };

/** Returns a test of a row's index, and in words what could not be understood. */
export function compileFilter(text, rows) {
  const tests = [];
  const problems = [];
  for (const { groups: term } of text.matchAll(TERM)) {
    const isUnfinished = term.quoted === undefined && !term.word;
    if (isUnfinished) continue;
    const test = term.field ? conditionTest(term, rows, problems) : wordTest(term, rows);
    tests.push(term.not ? (row) => !test(row) : test);
  }
  return { matches: (row) => tests.every((test) => test(row)), problems, isEmpty: tests.length === 0 };
}

/** A term for just that value. Like links.py. */
export function exactly(field, value) {
  const isPlain = typeof value === "number" || /^[A-Z][A-Z\d_]*$/.test(value);
  return `${field}=${isPlain ? value : JSON.stringify(value)}`;
}

function wordTest(term, rows) {
  const word = (term.word ?? unquoted(term.quoted)).toLowerCase();
  const names = rows.column("name")?.values ?? [];
  const wholeNames = new Set([...new Set(names)].filter((name) => name?.toLowerCase() === word));
  if (wholeNames.size) return (row) => wholeNames.has(names[row]);

  const texts = rows.texts;
  if (!/^\d+$/.test(word)) return (row) => texts[row].includes(word);
  const wholeNumber = new RegExp(`(?:^|\\D)${word}(?!\\d)`);
  const identifiers = rows.columns.filter((column) => column.unit === "identifier" && !column.isHidden);
  return (row) => wholeNumber.test(texts[row]) || identifiers.some(({ values }) => values[row] === Number(word));
}

function conditionTest(term, rows, problems) {
  const field = rows.field(term.field.toLowerCase());
  if (!field) {
    problems.push(`No row has an argument or a column named ${term.field}.`);
    return () => false;
  }
  const { values } = field;
  const compare = COMPARISONS[term.operator];
  if (compare) {
    const bound = parseQuantity(term.word ?? term.quoted, field);
    if (Number.isNaN(bound)) problems.push(`${term.field}${term.operator} needs a number.`);
    return (row) => typeof values[row] === "number" && compare(values[row], bound);
  }
  const isWanted = term.quoted === undefined ? alternativesTest(term.word, field) : literalTest(unquoted(term.quoted));
  return (row) => values[row] !== null && isWanted(values[row]) === (term.operator === "=");
}

function literalTest(text) {
  return (value) => String(value) === text;
}

function alternativesTest(word, field) {
  const alternatives = word.startsWith("{") ? [word] : word.split(",").filter(Boolean);
  const tests = alternatives.map((alternative) => alternativeTest(alternative, field));
  return (value) => tests.some((test) => test(value));
}

/** A cell may have several values, as in "#1, #3". */
function alternativeTest(text, field) {
  const [low, high = low] = text.split("..").map((end) => parseQuantity(end, field));
  const escaped = text.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  const glob = new RegExp(`(?:^|, ?)${escaped.replace(/\*+/g, ".*").replaceAll("?", ".")}(?:,|$)`, "i");
  return (value) => (typeof value === "number" ? low <= value && value <= high : glob.test(value));
}

/** NaN if it is none. */
function parseQuantity(text, field) {
  const { number, unit } = QUANTITY.exec(text)?.groups ?? {};
  const factor = (field.unit === "ns" ? TIME_UNITS : COUNT_UNITS)[unit?.toLowerCase()];
  return Number((number * factor).toPrecision(15));
}

function unquoted(text) {
  return text.replace(/\\(.)/g, "$1");
}
