// A grid of cells, coloured by the steps of its key. See charts/chart.py.
import { d3 } from "../d3.js";
import { addMarks } from "../marks.js";
import { addBottomAxis, addKey, addLeftAxis, addLine, addRect, addSvg, MARGIN, roomFor, textWidth } from "./plot.js";

const CELL_HEIGHT = 24;
const MAX_CELL_WIDTH = 110;
const MAX_GRID_HEIGHT = 400;

export function heatMap(data) {
  return (drawing, width) => {
    const left = roomFor(data.y.ticks, 0.4 * width);
    const right = Math.min(width - MARGIN.right / 2, left + data.x.cell_count * MAX_CELL_WIDTH);
    const bottom = MARGIN.top + Math.min(Math.max(data.y.cell_count, 3) * CELL_HEIGHT, MAX_GRID_HEIGHT);
    const svg = addSvg(drawing, width, bottom + MARGIN.bottom, `${data.y.title} against ${data.x.title}`);
    const x = d3.scaleLinear([0, data.x.cell_count], [left, right]);
    const y = d3.scaleLinear([0, data.y.cell_count], [MARGIN.top, bottom]);

    addBottomAxis(svg, x, bottom, data.x.ticks, data.x.title);
    addLeftAxis(svg, y, left, data.y.ticks, data.y.title);
    addCells(svg, data.cells, x, y, data.key.steps);
    if (data.rule) addLine(svg, "rule", [x(data.rule.at), MARGIN.top - 6], [x(data.rule.at), bottom]);
    const ruleStep = data.rule ? [{ label: data.rule.label, shape: "dashes" }] : [];
    addKey(drawing, { title: data.key.title, steps: [...data.key.steps, ...ruleStep] });
  };
}

export function addCells(svg, cells, x, y, steps) {
  const [width, height] = [x(1) - x(0), y(1) - y(0)];
  const gap = width > 6 ? 1 : 0;
  const stepOf = (cell) => steps[cell.step];
  const marks = addMarks(svg, cells);
  addRect(marks, { x: (cell) => x(cell.x) + gap, y: (cell) => y(cell.y), width: width - gap, height: height - 1 })
    .attr("class", (cell) => stepOf(cell).colour)
    .attr("fill-opacity", (cell) => stepOf(cell).strength);
  marks
    .filter((cell) => cell.text && textWidth(cell.text) < width - 4)
    .append("text")
    .attr("class", "figure")
    .attr("x", (cell) => x(cell.x + 0.5))
    .attr("y", (cell) => y(cell.y + 0.5))
    .text((cell) => cell.text);
}
