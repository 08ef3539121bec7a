import { barChart } from "./charts/bars.js";
import { flameGraph } from "./charts/flame.js";
import { heatMap } from "./charts/heat.js";
import { memoryChart } from "./charts/memory.js";
import { ranksChart } from "./charts/ranks.js";
import { ratesChart } from "./charts/rates.js";
import { d3 } from "./d3.js";
import { keepingFocus } from "./focus.js";
import { listenToMarks, makeReachable } from "./marks.js";
import { Rows } from "./rows.js";
import { followLinks, watchChoices } from "./state.js";
import { Table } from "./table.js";

// Each takes its data, a bar for its controls and the rows of each table. It returns a function that draws at a given width.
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

/** Does something for a chart or a table. An error shows in its card, and stops no other. */
function withinCard(id, action) {
  const card = document.getElementById(id);
  card.querySelector(".failure")?.remove();
  try {
    keepingFocus(card, action);
  } catch (error) {
    const message = `This could not be drawn, which is a fault of mkltrace: ${error.message}`;
    d3.select(card).insert("p", ".drawing, .scroll").attr("class", "alert failure").text(message);
    reportError(error);
  }
}

function addChart(data, rowsById) {
  const figure = d3.select(document.getElementById(data.id));
  const drawing = figure.select(".drawing");
  const draw = CHARTS[data.kind](data, figure.insert("div", ".drawing").attr("class", "controls"), rowsById);

  let drawnWidth;
  const drawAt = (width) => {
    drawnWidth = width;
    withinCard(data.id, () => {
      draw(drawing.html(""), Math.max(width, NARROWEST_CHART));
      makeReachable(drawing.node());
    });
  };
  const redraw = () => drawAt(drawing.node().clientWidth);
  watchChoices(data.id, redraw);
  addEventListener("resize", () => drawing.node().clientWidth === drawnWidth || redraw());
  addEventListener("beforeprint", () => drawAt(figure.classed("wide") ? PAPER_WIDTH : PAPER_WIDTH / 2));
  addEventListener("afterprint", redraw);
}

function addTable(data, rowsById) {
  const table = new Table(data, rowsById.get(data.id));
  watchChoices(data.id, () => withinCard(data.id, () => table.draw()));
}

const pageData = await readData();
document.documentElement.classList.add("scripted");
const rowsByTable = new Map(pageData.tables.map(({ id, columns }) => [id, new Rows(columns)]));
// The charts come first, as the address may filter a table by a field that a chart defines.
for (const chart of pageData.charts) withinCard(chart.id, () => addChart(chart, rowsByTable));
for (const table of pageData.tables) withinCard(table.id, () => addTable(table, rowsByTable));
listenToMarks();
followLinks();
