// Resident memory over time, with a line for each process. See charts/processes.py.
import { d3 } from "../d3.js";
import { duration, formatAs, plural, tickAs } from "../format.js";
import { addMarks, markSize } from "../marks.js";
import { addBottomAxis, addKey, addLeftAxis, addSvg, MARGIN, roomFor, ticksOf } from "./plot.js";

const MEMORY_BOTTOM = 180;

export function memoryChart({ lines }) {
  const pointsOf = ({ label, samples }) =>
    samples.map(([elapsedNs, bytes, calls]) => {
      const tip = `${label} at ${duration(elapsedNs)}: ${formatAs("bytes", bytes)}, ${plural(calls, "call")} so far`;
      return { elapsedNs, bytes, tip };
    });
  const points = lines.flatMap(pointsOf);

  return (drawing, width) => {
    const svg = addSvg(drawing, width, MEMORY_BOTTOM + MARGIN.bottom, "Resident memory against wall time");
    const y = d3.scaleLinear([0, d3.max(points, (point) => point.bytes) || 1], [MEMORY_BOTTOM, MARGIN.top]).nice(4);
    const yTicks = ticksOf(y, tickAs("bytes"), 4);
    const left = roomFor(yTicks);
    const x = d3.scaleLinear([0, d3.max(points, (point) => point.elapsedNs) || 1], [left, width - MARGIN.right]);
    addBottomAxis(svg, x, MEMORY_BOTTOM, ticksOf(x, tickAs("ns")), "Wall time");
    addLeftAxis(svg, y, left, yTicks, "Resident memory");

    svg
      .selectAll(null)
      .data(lines)
      .join("polyline")
      .attr("class", (line) => line.colour)
      .attr("points", (line) => line.samples.map(([elapsedNs, bytes]) => [x(elapsedNs), y(bytes)]).join(" "));
    addMarks(svg, points)
      .append("circle")
      .attr("class", "target")
      .attr("cx", (point) => x(point.elapsedNs))
      .attr("cy", (point) => y(point.bytes))
      .attr("r", markSize(10) / 2);
    addKey(drawing, { steps: lines });
  };
}
