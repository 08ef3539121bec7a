// The language of a filter. A row must match every term:
//
//     dgemm  ?gemm,?syrk  -query  n=2|4  k>=64  m*n=1k..4k  time>5ms  site="a b.py:12"  within=scf
//
// A bare word is a routine's whole name if there is one, else any text that has it, but never a part of a number.
// A value in quotes is taken letter for letter.
import { formatAs } from "./format.js";

const TERM = new RegExp(
  String.raw`(?<not>-(?=\S))?` +
    String.raw`(?:(?<field>[a-z_][\w*/]*)\s*(?<operator><=|>=|!=|==?|<|>)\s*)?` +
    String.raw`(?:"(?<quoted>(?:[^"\\]|\\.)*)"?|(?<word>[\d.,]+ [nuµm]?s(?!\S)|\S*))`, // 5 ms is one word
  "gi",
);
const QUANTITY = /^~?(?<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?(?<unit>[a-zµ%]*)$/i;
const PLACE = /^\w.*(?::\d+|\+0x[\da-f]+)$/; // solve.py:12 or libfem.so+0x1a2b
const THOUSANDS = /^\d{1,3}(?:,\d{3})+$/;
const TIME_UNITS = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, "": 1e9 }; // as on the command line
const COUNT_UNITS = { "": 1, "%": 1, k: 1e3, m: 1e6, g: 1e9 };
const ROUNDED_UNITS = ["ns", "rate", "percent"];
const COMPARISONS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };

/** Returns a test of a row's index, the terms that it is made of, and remarks on what was unclear. */
export function compileFilter(text, rows) {
  const terms = [];
  const remarks = [];
  for (const { groups: term } of text.matchAll(TERM)) {
    const isUnfinished = term.quoted === undefined && !term.word;
    if (isUnfinished) continue;
    const test = term.field ? conditionTest(term, rows, remarks) : wordTest(term, rows);
    terms.push({ test, isWanted: !term.not });
  }
  return { matches: (row) => terms.every(({ test, isWanted }) => test(row) === isWanted), terms, remarks };
}

/** Returns the term that matches just this value, as markup.py does. */
export function exactly(field, value) {
  return `${field}=${JSON.stringify(value)}`;
}

/** Returns the term that matches the numbers from one to another, with both. A range is never rounded. */
export function between(field, [first, last]) {
  return `${field}=${first}..${last}`;
}

function wordTest(term, rows) {
  const word = (term.word ?? unquoted(term.quoted)).toLowerCase();
  const names = rows.field("routine")?.values ?? [];
  const isNamed = term.word ? alternativesTest(word, {}) : (name) => name.toLowerCase() === word;
  const wholeNames = new Set([...new Set(names)].filter((name) => name !== null && isNamed(name)));
  if (wholeNames.size) return (row) => wholeNames.has(names[row]);

  const { texts } = rows;
  const pattern = patternOfWord(word);
  const isIdentifier = (column) => column.unit === "identifier" && !column.isHidden;
  const identifiers = /^\d+$/.test(word) ? rows.columns.filter(isIdentifier) : [];
  return (row) => pattern.test(texts[row]) || identifiers.some(({ values }) => values[row] === Number(word));
}

/** Returns a pattern for a word within a text. So a.py:3 is neither in a.py:33 nor in data.py:3. */
function patternOfWord(word) {
  if (PLACE.test(word)) return new RegExp(`(?<![\\w-])${escapeRegExp(word)}(?!\\w)`);
  const [before, after] = [/^\d/.test(word) ? "(?<!\\d)" : "", /\d$/.test(word) ? "(?!\\d)" : ""];
  return new RegExp(before + escapeRegExp(word) + after);
}

function escapeRegExp(text) {
  return text.replace(/[.*?+^${}()|[\]\\]/g, "\\$&");
}

function conditionTest(term, rows, remarks) {
  const field = rows.field(term.field.toLowerCase().replaceAll("/", ""));
  if (!field) {
    remarks.push(`No row has an argument or a column named ${term.field}.`);
    return () => false;
  }
  const { values } = field;
  const compare = COMPARISONS[term.operator];
  if (compare) {
    const bound = parseQuantity(term.word ?? term.quoted, field);
    if (Number.isNaN(bound)) remarks.push(`${term.field}${term.operator} needs a number.`);
    return (row) => typeof values[row] === "number" && compare(values[row], bound);
  }
  if (THOUSANDS.test(term.word)) remarks.push(`${term.word} is taken as one number; | separates several.`);
  const isEqual = term.quoted === undefined ? alternativesTest(term.word, field) : literalTest(unquoted(term.quoted));
  const matches = field.isPath ? (path) => pathsDownTo(path).some(isEqual) : isEqual;
  return (row) => values[row] !== null && matches(values[row]) === (term.operator !== "!=");
}

/** Returns scf and scf/fock for scf/fock. */
function pathsDownTo(path) {
  return path.split("/").map((_, depth, names) => names.slice(0, depth + 1).join("/"));
}

function literalTest(text) {
  return (value) => String(value) === text;
}

/** Returns a test for values parted by | or commas. A comma within 1,000 or {7,8} parts nothing. */
function alternativesTest(word, field) {
  const split = (part) => (THOUSANDS.test(part) || part.startsWith("{") ? part : part.split(","));
  const alternatives = word.split("|").flatMap(split).filter(Boolean);
  const tests = alternatives.map((text) => ({ onNumber: numberTest(text, field), onText: globTest(text) }));
  return (value) => tests.some((test) => (typeof value === "number" ? test.onNumber(value) : test.onText(value)));
}

/** Returns a test for one number, as the table shows it, or for a range that may be open at either end. */
function numberTest(text, field) {
  if (text.includes("..")) {
    const [first, last] = text.split("..");
    const [low, high] = [first ? parseQuantity(first, field) : -Infinity, last ? parseQuantity(last, field) : Infinity];
    return (value) => low <= value && value <= high;
  }
  const number = parseQuantity(text, field);
  if (Number.isNaN(number) || !ROUNDED_UNITS.includes(field.unit)) return (value) => value === number;
  const shown = formatAs(field.unit, number);
  return (value) => formatAs(field.unit, value) === shown;
}

/** Returns a test for a pattern with wildcards. A cell may have several values, as in "#1, #3". */
function globTest(text) {
  const pattern = text.split(/\*+/).map((part) => part.split("?").map(escapeRegExp).join("."));
  const glob = new RegExp(`(?:^|, ?)${pattern.join(".*")}(?:,|$)`, "i");
  return (value) => glob.test(value);
}

/** Returns the number in a text such as 5ms or 10k, or NaN if it has none. */
function parseQuantity(text, field) {
  const { number, unit } = QUANTITY.exec(text.replace(/,(?=\d{3})/g, ""))?.groups ?? {};
  const factor = (field.unit === "ns" ? TIME_UNITS : COUNT_UNITS)[unit?.toLowerCase()];
  return Number((number * factor).toPrecision(15));
}

function unquoted(text) {
  return text.replace(/\\(.)/g, "$1");
}
