// Quantities as people read them. These give the same text as mkltrace/units.py.

const SCALES = {
  ns: ["ns", "us", "ms", "s"],
  bytes: ["B", "kB", "MB", "GB", "TB"],
  flops: ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"],
};

const FORMATTERS = {
  count: (value) => grouped(fixed(value, 0)),
  percent: (value) => grouped(fixed(value, 1)),
  rate: threeDigits,
  ns: (value) => scaled(value, SCALES.ns),
  bytes: (value) => scaled(value, SCALES.bytes),
  flops: (value) => scaled(value, SCALES.flops),
};

export const { count, percent, ns: duration } = FORMATTERS;

export function formatAs(unit, value) {
  return (FORMATTERS[unit] ?? String)(value);
}

export function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function signed(unit, value) {
  return (value > 0 ? "+" : "") + formatAs(unit, value);
}

/** Returns a function that formats a tick without trailing zeros: 1 ms, not 1.00 ms. */
export function tickAs(unit) {
  return (value) =>
    value === 0
      ? "0"
      : formatAs(unit, value)
          .replace(/(\.\d*?)0+\b/, "$1")
          .replace(/\.(?!\d)/, "");
}

/** Formats a number with three significant digits, or with all those before the point: 0.771, 24.3, 12,346. */
export function threeDigits(value) {
  const magnitude = Math.abs(value.toPrecision(3));
  if (magnitude === 0) return "0";
  if (magnitude < 0.001 || magnitude >= 1e9) return value.toExponential(2).replace(/e([-+])(\d)$/, "e$10$2");
  const decimals = Math.max(2 - Math.floor(Math.log10(magnitude)), 0);
  return grouped(fixed(value, decimals));
}

/** Formats a value in the unit that suits it. Each is 1,000 times the one before, and the first has no fractions. */
function scaled(value, units) {
  let step = 0;
  while (Math.abs(value) >= 999.5 && step < units.length - 1) {
    value /= 1000;
    step += 1;
  }
  return `${step ? threeDigits(value) : fixed(value, 0)} ${units[step]}`;
}

/** Rounds as Python does, with an exact half going to the even digit. `toFixed` would round it up. */
function fixed(value, decimals) {
  const half = value.toFixed(decimals + 30).match(/^(.*[02468])\.?50{29}$/);
  return half ? half[1] : value.toFixed(decimals);
}

function grouped(number) {
  return number.replace(/^-?\d{4,}/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}
