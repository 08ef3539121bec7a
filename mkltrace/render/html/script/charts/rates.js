// Rate against size, with a panel for each routine. The marks are rows of the table of shapes. See charts/calls.py.
import { addMenu, showValue } from "../controls.js";
import { d3 } from "../d3.js";
import { duration, plural, threeDigits, tickAs } from "../format.js";
import { addMarks, markSize } from "../marks.js";
import { between, exactly } from "../query.js";
import { choice, linkTo } from "../state.js";
import { addBottomAxis, addKey, addLeftAxis, addLine, addRect, addSvg, logTitle, MARGIN, roomFor } from "./plot.js";

const USUAL_PANELS = 6;
const NARROWEST_PANEL = 280;
const RADII = [2.5, 14];
const SPOT = 4; // pixels, within which only one shape is drawn
const MEASURES = {
  work: { key: "gflops", rateUnit: "GFLOP/s", sizeUnit: "flops", sizeTitle: "Work of one call" },
  traffic: { key: "gbs", rateUnit: "GB/s", sizeUnit: "bytes", sizeTitle: "Operands of one call" },
};

export function ratesChart(data, controls, rowsById) {
  const panels = withShapes(data.panels, rowsById.get("args"));
  const names = panels.map((panel) => panel.name);
  const wider = panels.length > USUAL_PANELS ? [["all", `All ${panels.length}`]] : [];
  const usual = ["", `The ${Math.min(panels.length, USUAL_PANELS)} costliest`];
  const menu = addMenu(controls, `${data.id}.show`, "Routines", [
    usual,
    ...wider,
    ...names.map((name) => [name, name]),
  ]);
  controls.attr("hidden", panels.length < 2 || null);

  return (drawing, width) => {
    const wanted = choice(`${data.id}.show`);
    const shown = chosenPanels(panels, wanted);
    showValue(menu, wanted);
    if (!shown.length) return;

    const rowCount = Math.ceil(shown.length / Math.max(Math.floor(width / NARROWEST_PANEL), 1));
    const columnCount = Math.ceil(shown.length / rowCount);
    const grid = drawing.append("div").attr("class", "panels").style("--columns", columnCount);
    const longestNs = d3.max(shown, (panel) => panel.shapes[0].timeNs);
    const radius = d3.scaleSqrt([0, longestNs], [0, RADII[1]]);
    const frame = { width: width / columnCount, bottom: shown.length === 1 ? 300 : 170, radius };
    for (const panel of shown) {
      const peers = shown.filter((other) => other.measure === panel.measure);
      drawRatePanel(grid.append("div"), panel, { ...frame, rateRange: rateRangeOf(peers) });
    }
    addKey(drawing, { title: "Time of a shape", steps: [...sizeSteps(radius), ...referenceSteps(shown)] });
  };
}

function chosenPanels(panels, wanted) {
  if (wanted === "all") return panels;
  const named = panels.filter((panel) => panel.name === wanted);
  return named.length ? named : panels.slice(0, USUAL_PANELS);
}

/** Returns the panels with their shapes, the costliest shapes first. */
function withShapes(panels, rows) {
  const valuesOf = (key) => rows.column(key).values;
  const [names, args, sizes, calls, timesNs] = ["name", "args", "size", "calls", "time_ns"].map(valuesOf);
  const rowsByName = d3.group(rows.orderBy(rows.column("time_ns"), true), (row) => names[row]);
  const filled = panels.map((panel) => {
    const measure = panel.isBandwidth ? MEASURES.traffic : MEASURES.work;
    const rates = valuesOf(measure.key);
    const rated = (rowsByName.get(panel.name) ?? []).filter((row) => rates[row] > 0 && sizes[row] > 0);
    const shapeAt = (row) => ({
      args: args[row],
      size: sizes[row],
      rate: rates[row],
      calls: calls[row],
      timeNs: timesNs[row],
    });
    return { ...panel, measure, shapes: rated.map(shapeAt) };
  });
  return filled.filter((panel) => panel.shapes.length);
}

/** Returns the range of these panels' rates. Those with one unit share it, so that they can be compared. */
function rateRangeOf(panels) {
  const extremes = panels.flatMap((panel) => [
    ...d3.extent(panel.shapes, (shape) => shape.rate),
    panel.reference?.rate,
  ]);
  return d3.extent(extremes);
}

function drawRatePanel(parent, panel, { width, bottom, radius, rateRange }) {
  const { name, measure, reference } = panel;
  const heading = parent.append("h4").text(`${name} `);
  heading.append("span").text(`${duration(panel.timeNs)}, ${plural(panel.shapes.length, "rated shape")}`);
  const svg = addSvg(parent, width, bottom + MARGIN.bottom, `${measure.rateUnit} against size for ${name}`);

  const y = decadeScale(rateRange, [bottom, MARGIN.top]);
  const yTicks = decadeTicks(y, (rate) => String(Number(rate.toPrecision(1))));
  const left = roomFor(yTicks);
  const sizeRange = d3.extent(panel.shapes, (shape) => shape.size);
  const x = decadeScale(sizeRange, [left, width - MARGIN.right]);
  addLeftAxis(svg, y, left, yTicks, logTitle(measure.rateUnit));
  addBottomAxis(svg, x, bottom, decadeTicks(x, tickAs(measure.sizeUnit)), logTitle(measure.sizeTitle));

  addShapes(svg, panel, x, y, radius);

  if (!reference) return;
  const level = y(reference.rate);
  addLine(svg, reference.isReplayed ? "interval" : "rule", [left, level], [width - MARGIN.right, level]);
  const label = `${threeDigits(reference.rate)} ${measure.rateUnit}`;
  svg
    .append("text")
    .attr("class", "halo")
    .attr("x", left + 6)
    .attr("y", level - 4)
    .text(label);
}

/** Draws the shapes. Those in one square of a grid are one mark, whose target is that square. */
function addShapes(svg, panel, x, y, radius) {
  const inSquares = (shapes, side) => {
    const squareOf = (shape) => Math.floor(x(shape.size) / side) * 1e4 + Math.floor(y(shape.rate) / side);
    return [...d3.group(shapes, squareOf).values()];
  };
  const side = markSize(SPOT);
  const spots = inSquares(panel.shapes, side).map((shapes) => ({ shapes, ...markOfShapes(shapes, panel) }));
  const marks = addMarks(svg, spots);
  marks
    .selectAll("circle")
    .data(({ shapes }) => inSquares(shapes, SPOT).map(([costliest]) => costliest))
    .join("circle")
    .attr("class", panel.colour)
    .attr("cx", (shape) => x(shape.size))
    .attr("cy", (shape) => y(shape.rate))
    .attr("r", (shape) => Math.max(radius(shape.timeNs), RADII[0]));
  addRect(marks, {
    x: ({ shapes }) => side * Math.floor(x(shapes[0].size) / side),
    y: ({ shapes }) => side * Math.floor(y(shapes[0].rate) / side),
    width: side,
    height: side,
  }).attr("class", "target");
}

/** Returns the tip and the link. No other shape lies between those of one square, in both size and rate. */
function markOfShapes(shapes, { name, measure }) {
  const [{ args }, ...others] = shapes;
  const [sizes, rates] = ["size", "rate"].map((key) => d3.extent(shapes, (shape) => shape[key]));
  const [calls, timeNs] = ["calls", "timeNs"].map((key) => d3.sum(shapes, (shape) => shape[key]));
  const subject = others.length ? `${args}, and ${plural(others.length, "more shape")}` : args;
  const rate = [...new Set(rates.map(threeDigits))].join(" to ");
  const terms = others.length ? [between("size", sizes), between(measure.key, rates)] : [exactly("args", args)];
  return {
    tip: `${name} ${subject}: ${rate} ${measure.rateUnit}, ${plural(calls, "call")}, ${duration(timeNs)}`,
    link: linkTo("args", [exactly("routine", name), ...terms].join(" ")),
  };
}

/** Returns a log scale from one power of ten to another, with room for a circle at either end. */
function decadeScale([lowest, highest], range) {
  const first = Math.floor(Math.log10(lowest / 1.1));
  const last = Math.ceil(Math.log10(highest * 1.1));
  return d3.scaleLog([10 ** first, 10 ** last], range);
}

function decadeTicks(scale, spell) {
  const [first, last] = scale.domain().map((value) => Math.round(Math.log10(value)));
  return d3.range(first, last + 1).map((power) => [10 ** power, spell(10 ** power)]);
}

/** Returns the legend of sizes. A circle's area is in proportion to its time, down to the smallest one can click. */
function sizeSteps(radius) {
  const roundNs = 10 ** Math.floor(Math.log10(radius.domain()[1]));
  const timesNs = [radius.domain()[1], roundNs, roundNs / 10].filter((timeNs) => radius(timeNs) > RADII[0]);
  const steps = [...new Set(timesNs)].map((timeNs) => ({ label: tickAs("ns")(timeNs), size: 2 * radius(timeNs) }));
  const smallest = { label: `up to ${duration(radius.invert(RADII[0]))}`, size: 2 * RADII[0] };
  return [...steps, smallest].map((step) => ({ ...step, colour: "c7", shape: "circle" }));
}

function referenceSteps(panels) {
  const byOrigin = new Map(
    panels.filter((panel) => panel.reference).map(({ reference }) => [reference.origin, reference]),
  );
  return [...byOrigin.values()].map(({ origin, isReplayed }) => ({
    label: origin,
    shape: isReplayed ? "line" : "dashes",
  }));
}
