// The time of each rank, above a heat map of where it differs from the mean. See charts/processes.py.
import { addMenu, showValue } from "../controls.js";
import { d3 } from "../d3.js";
import { count, duration, signed, tickAs } from "../format.js";
import { addMarks, markSize } from "../marks.js";
import { exactly } from "../query.js";
import { choice, linkTo } from "../state.js";
import { addCells, cellSteps } from "./heat.js";
import { addBottomAxis, addKey, addLeftAxis, addLine, addRect, addSvg, MARGIN, roomFor, ticksOf } from "./plot.js";

const RANK_ORDERS = [
  ["", "All ranks, in order"],
  ["slowest", "The slowest first"],
];
const NARROWEST_COLUMN = 5;
const NAMED_COLUMN = 28; // wide enough for each, or each second, to show its rank
const WIDEST_COLUMN = 90;
const TOTALS_BOTTOM = 130;
const ROUTINE_HEIGHT = 20;

export function ranksChart(data, controls) {
  const menu = addMenu(controls, `${data.id}.show`, "Show", RANK_ORDERS);
  const note = controls.append("p");

  return (drawing, width) => {
    const order = choice(`${data.id}.show`) === "slowest" ? "slowest" : "";
    const nameTicks = data.routines.map(({ name }, index) => [index + 0.5, name]);
    const totals = d3.scaleLinear([0, d3.max(data.timesNs)], [TOTALS_BOTTOM, MARGIN.top]).nice(3);
    const totalTicks = ticksOf(totals, tickAs("ns"), 3);
    const left = roomFor([...nameTicks, ...totalTicks], 0.35 * width);
    const room = width - left - MARGIN.right / 2;
    const { columns, remark } = order ? slowestRanks(data, room) : ranksInOrder(data, room);
    showValue(menu, order);
    note.text(remark);

    const top = TOTALS_BOTTOM + 12;
    const bottom = top + nameTicks.length * markSize(ROUTINE_HEIGHT);
    const svg = addSvg(drawing, width, bottom + MARGIN.bottom, "Time of each rank, and of each routine in it");
    const x = d3.scaleLinear([0, columns.length], [left, left + Math.min(room, columns.length * WIDEST_COLUMN)]);
    const y = d3.scaleLinear([0, nameTicks.length], [top, bottom]);
    const rankTicks = columns.map((index, x) => [x + 0.5, String(data.ranks[index])]);
    addLeftAxis(svg, totals, left, totalTicks, "Time in calls");
    addLeftAxis(svg, y, left, nameTicks, nameTicks.length > 2 ? "Routine" : "");
    addBottomAxis(svg, x, bottom, rankTicks, "Rank");

    addTotals(svg, data, columns, x, totals);
    addCells(svg, rankCells(data, columns), x, y, data.key.steps);
    const meanStep = { label: `mean of the ranks, ${duration(data.meanNs)}`, shape: "dashes" };
    addKey(drawing, { title: data.key.title, steps: [...cellSteps(data.key.steps), meanStep] });
  };
}

/** Returns the indexes of the ranks to draw. Where there is no room for each, a column shows the slowest of several. */
function ranksInOrder({ ranks, timesNs }, room) {
  const stride = Math.ceil(ranks.length / Math.floor(room / markSize(NARROWEST_COLUMN)));
  const columns = d3.range(0, ranks.length, stride).map((start) => {
    const members = d3.range(start, Math.min(start + stride, ranks.length));
    return d3.greatest(members, (index) => timesNs[index]);
  });
  return { columns, remark: stride > 1 ? `Each column shows the slowest of ${count(stride)} ranks.` : "" };
}

function slowestRanks({ ranks, timesNs }, room) {
  const columns = d3.sort(d3.range(ranks.length), (index) => -timesNs[index]).slice(0, room / NAMED_COLUMN);
  const isCut = columns.length < ranks.length;
  return { columns, remark: isCut ? `These are ${columns.length} of ${count(ranks.length)} ranks.` : "" };
}

function addTotals(svg, { ranks, timesNs, meanNs }, columns, x, y) {
  const bars = columns.map((index, x) => ({
    x,
    timeNs: timesNs[index],
    tip: `Rank ${ranks[index]}: ${duration(timesNs[index])}, ${signed("ns", timesNs[index] - meanNs)} against the mean`,
    link: linkTo("rank-routines", exactly("rank", ranks[index])),
  }));
  const marks = addMarks(svg, bars);
  const [base, top] = y.range();
  addRect(marks, { x: (bar) => x(bar.x), y: top, width: x(1) - x(0), height: base - top }).attr("class", "target");
  addRect(marks, {
    x: (bar) => x(bar.x) + 1,
    y: (bar) => y(bar.timeNs) - 1,
    width: x(1) - x(0) - 1,
    height: (bar) => y(0) - y(bar.timeNs) + 1,
  }).attr("class", "c7");
  addLine(svg, "rule", [x(0), y(meanNs)], [x(columns.length), y(meanNs)]);
}

/** Returns the index of the legend's outermost entry that a difference reaches. */
function stepOf(excessNs, steps) {
  if (excessNs < 0) return steps.findIndex((step) => excessNs <= step.least);
  return steps.findLastIndex((step) => excessNs >= step.least);
}

function rankCells({ ranks, routines, key }, columns) {
  return routines.flatMap(({ name, timesNs, meanNs }, y) =>
    columns.map((index, x) => {
      const excessNs = timesNs[index] - meanNs;
      const tip = `${name} on rank ${ranks[index]}: ${duration(timesNs[index])}, ${signed("ns", excessNs)} against its mean`;
      return {
        x,
        y,
        step: stepOf(excessNs, key.steps),
        tip,
        link: linkTo("rank-routines", `${exactly("rank", ranks[index])} ${exactly("routine", name)}`),
      };
    }),
  );
}
