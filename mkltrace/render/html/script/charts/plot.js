// The frame of a chart: its axes, their titles and its key. Sizes are in pixels, so text never shrinks on a phone.
import { d3 } from "../d3.js";

export const MARGIN = { top: 18, right: 24, bottom: 40 };
const TITLE_ROOM = 26; // left of the labels of the upright axis
const LABEL_GAP = 8;

let ruler;

export function addSvg(parent, width, height, label) {
  return parent.append("svg").attr("viewBox", [0, 0, width, height]).attr("role", "group").attr("aria-label", label);
}

export function textWidth(text) {
  ruler ??= document.createElement("canvas").getContext("2d");
  ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

/** Shortens a text in its middle until it fits, as the ends of a path or a name tell most. */
export function fitText(text, width) {
  if (textWidth(text) <= width) return text;
  let kept = Math.ceil((text.length * width) / textWidth(text) / 2);
  const shortened = () => `${text.slice(0, kept)}…${text.slice(text.length - kept)}`;
  while (kept > 0 && textWidth(shortened()) > width) kept -= 1;
  return shortened();
}

/** Returns the left margin for the labels of these ticks. */
export function roomFor(ticks, most = Infinity) {
  return Math.min(d3.max(ticks, ([, label]) => textWidth(label)) + TITLE_ROOM + LABEL_GAP, most);
}

/** Draws the x axis. A tick is a value and its label, and some labels are skipped where all would overlap. */
export function addBottomAxis(svg, scale, y, ticks, title) {
  const [left, right] = scale.range();
  const { width } = svg.node().viewBox.baseVal;
  const shifts = new Map(ticks.map(([value, label]) => [value, shiftInto(width, scale(value), textWidth(label) / 2)]));
  const needed = d3.max(ticks, ([, label]) => textWidth(label)) + d3.max(shifts.values(), Math.abs) + LABEL_GAP;
  const axis = axisOf(d3.axisBottom(scale), thinned(ticks, scale, needed));
  const group = svg.append("g").attr("class", "axis").attr("transform", `translate(0 ${y})`).call(axis);
  group.selectAll(".tick text").attr("dx", (value) => shifts.get(value));
  addTitle(svg, fitText(title, right), `translate(${(left + right) / 2} ${y + 34})`);
}

export function addLeftAxis(svg, scale, x, ticks, title) {
  const fitted = ticks.map(([value, label]) => [value, fitText(label, x - TITLE_ROOM - LABEL_GAP + 1)]);
  const axis = axisOf(d3.axisLeft(scale), thinned(fitted, scale, 15));
  svg.append("g").attr("class", "axis").attr("transform", `translate(${x} 0)`).call(axis);
  addTitle(svg, title, `translate(11 ${d3.sum(scale.range()) / 2}) rotate(-90)`);
}

/** Returns the title of a logarithmic axis, on which equal distances are equal factors. */
export function logTitle(title) {
  return `${title} (log scale)`;
}

export function ticksOf(scale, spell, count = 5) {
  return scale.ticks(count).map((value) => [value, spell(value)]);
}

export function addLine(svg, style, [x1, y1], [x2, y2]) {
  return svg.append("line").attr("class", style).attr("x1", x1).attr("y1", y1).attr("x2", x2).attr("y2", y2);
}

export function addRect(marks, { x, y, width, height }) {
  return marks.append("rect").attr("x", x).attr("y", y).attr("width", width).attr("height", height);
}

/** Draws the legend. An entry has a label, a colour, its strength, and perhaps a `shape`, a class of charts.css. */
export function addKey(parent, { title, steps }) {
  const key = parent.append("p").attr("class", "key");
  if (title) key.append("b").text(title);
  const entries = key.selectAll("span").data(steps).join("span");
  entries
    .append("i")
    .attr("class", (step) => `${step.colour ?? ""} ${step.shape ?? ""}`)
    .classed("cell", (step) => step.isCell)
    .style("--strength", (step) => step.strength)
    .style("--size", (step) => step.size && `${step.size}px`);
  entries.append("span").text((step) => step.label);
}

function axisOf(axis, ticks) {
  const labels = new Map(ticks);
  return axis
    .tickValues([...labels.keys()])
    .tickFormat((value) => labels.get(value))
    .tickSize(4)
    .tickSizeOuter(0);
}

function thinned(ticks, scale, needed) {
  const distance = ticks.length > 1 ? Math.abs(scale(ticks[1][0]) - scale(ticks[0][0])) : Infinity;
  const stride = Math.max(Math.ceil(needed / distance), 1);
  return ticks.filter((_, index) => index % stride === 0);
}

/** Returns how far a label must move so that it does not stick out. */
function shiftInto(width, centre, half) {
  return Math.max(half - centre, 0) + Math.min(width - centre - half, 0);
}

function addTitle(svg, title, transform) {
  svg.append("text").attr("class", "title").attr("transform", transform).text(title);
}
