// A grid of cells, coloured by the steps of its key. See charts/chart.py.
import { d3 } from "../d3.js";
import { addMarks, markSize } from "../marks.js";
import {
  addBottomAxis,
  addKey,
  addLeftAxis,
  addLine,
  addRect,
  addSvg,
  logTitle,
  MARGIN,
  roomFor,
  textWidth,
} from "./plot.js";

const CELL_HEIGHT = 24;
const NARROWEST_CELL = 6;
const MAX_CELL_WIDTH = 110;
const MAX_GRID_HEIGHT = 400;

export function heatMap({ grids }) {
  return (drawing, width) => {
    const left = roomFor(grids[0].y.ticks, 0.4 * width);
    const room = width - MARGIN.right / 2 - left;
    const data = grids.find((grid) => room / grid.x.cell_count >= markSize(NARROWEST_CELL)) ?? grids.at(-1);
    const right = left + Math.min(room, data.x.cell_count * MAX_CELL_WIDTH);
    const [xTitle, yTitle] = [data.x, data.y].map((axis) => (axis.is_logarithmic ? logTitle(axis.title) : axis.title));
    const rowHeight = markSize(Math.min(CELL_HEIGHT, MAX_GRID_HEIGHT / data.y.cell_count));
    const bottom = MARGIN.top + Math.max(data.y.cell_count * rowHeight, textWidth(yTitle) - MARGIN.top);
    const svg = addSvg(drawing, width, bottom + MARGIN.bottom, `${data.y.title} against ${data.x.title}`);
    const x = d3.scaleLinear([0, data.x.cell_count], [left, right]);
    const y = d3.scaleLinear([0, data.y.cell_count], [MARGIN.top, bottom]);

    addBottomAxis(svg, x, bottom, data.x.ticks, xTitle);
    addLeftAxis(svg, y, left, data.y.ticks, yTitle);
    addCells(svg, data.cells, x, y, data.key.steps);
    if (data.rule) addLine(svg, "rule", [x(data.rule.at), MARGIN.top - 6], [x(data.rule.at), bottom]);
    const ruleStep = data.rule ? [{ label: data.rule.label, shape: "dashes" }] : [];
    addKey(drawing, { title: data.key.title, steps: [...cellSteps(data.key.steps), ...ruleStep] });
  };
}

/** Returns the entries of a legend, to be drawn as the cells are. */
export function cellSteps(steps) {
  return steps.map((step) => ({ ...step, isCell: true }));
}

export function addCells(svg, cells, x, y, steps) {
  const [width, height] = [x(1) - x(0), y(1) - y(0)];
  const hasOutline = width > 2 * NARROWEST_CELL;
  const inset = hasOutline ? 1.5 : 0;
  const stepOf = (cell) => steps[cell.step];
  const marks = addMarks(svg, cells);
  addRect(marks, { x: (cell) => x(cell.x), y: (cell) => y(cell.y), width, height }).attr("class", "target");
  addRect(marks, {
    x: (cell) => x(cell.x) + inset,
    y: (cell) => y(cell.y) + 1.5,
    width: width - 2 * inset,
    height: height - 3,
  })
    .attr("class", (cell) => `cell ${stepOf(cell).colour}`)
    .classed("outlined", hasOutline)
    .style("--strength", (cell) => stepOf(cell).strength);
  marks
    .filter((cell) => cell.text && textWidth(cell.text) < width - 4)
    .append("text")
    .attr("class", "figure")
    .attr("x", (cell) => x(cell.x + 0.5))
    .attr("y", (cell) => y(cell.y + 0.5))
    .text((cell) => cell.text);
}
