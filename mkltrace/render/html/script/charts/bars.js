// Times as bars, each beneath its label and perhaps with an interval. See charts/chart.py.
import { d3 } from "../d3.js";
import { tickAs } from "../format.js";
import { addMarks } from "../marks.js";
import { addBottomAxis, addKey, addLine, addRect, addSvg, fitText, MARGIN, textWidth, ticksOf } from "./plot.js";

const LINE_HEIGHT = 16;
const BAR_HEIGHT = 14;
const BAR_GAP = 10;

export function barChart({ title, bars, key, rule }) {
  return (drawing, width) => {
    const fitsOneLine = bars.every((bar) => textWidth(`${bar.label}: ${bar.text}`) < 0.9 * width);
    const textHeight = (fitsOneLine ? 1 : 2) * LINE_HEIGHT + 2;
    const rowHeight = textHeight + BAR_HEIGHT + BAR_GAP;
    const bottom = bars.length * rowHeight;
    const svg = addSvg(drawing, width, bottom + MARGIN.bottom, title);

    const reach = [0, rule?.at ?? 0, ...bars.flatMap((bar) => [bar.time_ns, ...(bar.interval_ns ?? [])])];
    const [lowest, highest] = d3.extent(reach);
    const x = d3.scaleLinear([lowest, Math.max(highest, lowest + 1)], [1, width - 1]).nice(5);
    addBottomAxis(svg, x, bottom, ticksOf(x, tickAs("ns")), title);

    const marks = addMarks(
      svg,
      bars.map((bar) => ({ ...bar, tip: `${bar.label}: ${bar.text}` })),
    );
    marks.attr("transform", (_, index) => `translate(0 ${index * rowHeight + textHeight})`);
    addRect(marks, { x: 0, y: -textHeight, width, height: textHeight + BAR_HEIGHT }).attr("class", "target");
    addBarLabels(marks, width, fitsOneLine);
    addRect(marks, {
      x: (bar) => x(Math.min(bar.time_ns, 0)),
      y: 0,
      width: (bar) => Math.max(Math.abs(x(bar.time_ns) - x(0)), 1),
      height: BAR_HEIGHT,
    }).attr("class", (bar) => bar.colour);
    addLine(marks, "zero", [x(0), -2], [x(0), BAR_HEIGHT + 2]);
    const withIntervals = marks.filter((bar) => bar.interval_ns);
    addIntervals(withIntervals, x);
    if (rule) addLine(marks, "rule", [x(rule.at), -2], [x(rule.at), BAR_HEIGHT + BAR_GAP]);

    const intervalStep = withIntervals.empty() ? [] : [{ label: "interval", shape: "line" }];
    const ruleStep = rule ? [{ label: rule.label, shape: "dashes" }] : [];
    addKey(drawing, { steps: [...key.steps, ...intervalStep, ...ruleStep] });
  };
}

function addBarLabels(marks, width, fitsOneLine) {
  const text = marks.append("text").attr("y", fitsOneLine ? -5 : -5 - LINE_HEIGHT);
  text
    .append("tspan")
    .attr("class", "name")
    .text((bar) => fitText(bar.label, width));
  text
    .append("tspan")
    .attr("x", fitsOneLine ? null : 0)
    .attr("dx", fitsOneLine ? 10 : null)
    .attr("dy", fitsOneLine ? null : LINE_HEIGHT)
    .text((bar) => fitText(bar.text, width));
}

function addIntervals(marks, x) {
  const middle = BAR_HEIGHT / 2;
  const outline = ({ interval_ns: [low, high] }) =>
    `M${x(low)},2v${BAR_HEIGHT - 4}M${x(low)},${middle}H${x(high)}M${x(high)},2v${BAR_HEIGHT - 4}`;
  marks.append("path").attr("class", "interval").attr("d", outline);
}
