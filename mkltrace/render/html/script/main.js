import { barChart } from "./charts/bars.js";
import { flameGraph } from "./charts/flame.js";
import { heatMap } from "./charts/heat.js";
import { memoryChart } from "./charts/memory.js";
import { ranksChart } from "./charts/ranks.js";
import { ratesChart } from "./charts/rates.js";
import { d3 } from "./d3.js";
import { listenToMarks, makeReachable } from "./marks.js";
import { followLinks, watchChoices } from "./state.js";
import { Table } from "./table.js";

// Each takes its data, a bar for its controls and the tables. It returns a function that draws at a given width.
const CHARTS = {
  bars: barChart,
  flame: flameGraph,
  heat: heatMap,
  memory: memoryChart,
  ranks: ranksChart,
  rates: ratesChart,
};

const PAPER_WIDTH = 900; // a little more than it is, so that the labels come out as small as the other text
const NARROWEST_CHART = 240; // a frame that is still hidden has no width at all

/** Returns the data that page.py has put into the page. */
async function readData() {
  const element = document.getElementById("data");
  if (element.type === "application/json") return JSON.parse(element.textContent);
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function addChart(data, tables) {
  const figure = d3.select(document.getElementById(data.id));
  const drawing = figure.select(".drawing");
  const draw = CHARTS[data.kind](data, figure.insert("div", ".drawing").attr("class", "controls"), tables);

  let drawnWidth;
  const drawAt = (width) => {
    const hadFocus = drawing.node().contains(document.activeElement);
    drawnWidth = width;
    draw(drawing.html(""), Math.max(width, NARROWEST_CHART));
    makeReachable(drawing.node(), hadFocus);
  };
  const redraw = () => drawAt(drawing.node().clientWidth);
  watchChoices(data.id, redraw);
  addEventListener("resize", () => drawing.node().clientWidth === drawnWidth || redraw());
  addEventListener("beforeprint", () => drawAt(figure.classed("wide") ? PAPER_WIDTH : PAPER_WIDTH / 2));
  addEventListener("afterprint", redraw);
}

const pageData = await readData();
document.documentElement.classList.add("scripted");
const tablesById = new Map(pageData.tables.map((table) => [table.id, new Table(table)]));
for (const chart of pageData.charts) addChart(chart, tablesById);
listenToMarks();
followLinks();
