// The flame graph, with zoom and search. Its boxes are HTML, which cuts their labels to fit.
import { addMenu, addSearchBox, showValue } from "../controls.js";
import { d3 } from "../d3.js";
import { duration, percent, plural, tickAs } from "../format.js";
import { addMarks, markSize } from "../marks.js";
import { choice, linkTo } from "../state.js";
import { searchableRows, searchFlame } from "./flame_search.js";
import { ancestorsOf, buildFlameTree, filterOf, numberField } from "./flame_tree.js";
import { addBottomAxis, addKey, addSvg, MARGIN, ticksOf } from "./plot.js";

const NARROWEST_BOX = 3;
const NARROWEST_LABEL = 30;
const CALLER_STEPS = {
  region: { label: "region", colour: "c8" },
  frame: { label: "other caller", colour: "pale" },
  site: { label: "site", colour: "c0" },
  running: { label: "running outside calls", colour: "running" },
  waiting: { label: "waiting", colour: "waiting" },
};

export function flameGraph(data, controls, rowsById) {
  const { id, groupings } = data;
  const box = addSearchBox(controls, id, "Search the flame graph").attr("placeholder", "Search: solve dgemm n=64");
  const menu = groupings.length > 1 && addMenu(controls, `${id}.by`, "By", groupings, { [`${id}.zoom`]: "" });
  const status = controls.append("p").attr("role", "status");
  const rowsLink = controls.append("a");
  const tableRows = rowsById.get(data.table);
  const trees = new Map();
  const treeBy = (grouping) => {
    if (!trees.has(grouping)) {
      const tree = buildFlameTree(data, tableRows, grouping);
      trees.set(grouping, { ...tree, rows: searchableRows(tree.nodes) });
    }
    return trees.get(grouping);
  };
  for (const [grouping] of groupings) tableRows.define(numberField(grouping), () => treeBy(grouping).rowNumbers);

  return (drawing, width) => {
    const [grouping] = groupings.find(([name]) => name === choice(`${id}.by`)) ?? groupings[0];
    const { nodes, rows } = treeBy(grouping);
    const top = nodeAt(nodes[0], choice(`${id}.zoom`));
    const search = searchFlame(nodes, rows, choice(id));

    showValue(box, choice(id));
    if (menu) showValue(menu, grouping);
    status.text(search ? [`Matches: ${describeCost(search.total, data)}.`, ...search.remarks].join(" ") : "");
    const link = linkToRows([top], grouping, data);
    rowsLink.attr("href", link).attr("hidden", link ? null : "");
    rowsLink.text(top.parent ? "Show these rows" : "Show all rows");

    const boxes = layOut(top, width).map((each) => asMark(each, top, grouping, data));
    drawBoxes(drawing, boxes, search, data);
    drawScale(drawing, width, top, data);
    addKey(drawing, { steps: keySteps(boxes, data) });
  };
}

/** Returns the node at an address such as 0.2.1, which has the index among its siblings at each level. */
function nodeAt(root, address) {
  const indexes = address ? address.split(".") : [];
  return indexes.reduce((node, index) => (/^\d+$/.test(index) && node.children[index]) || node, root);
}

function addressOf(node) {
  const line = [...ancestorsOf(node), node].slice(1);
  return line.map((each) => each.parent.children.indexOf(each)).join(".");
}

/** Returns the boxes, with starts and sizes as fractions of the width. Siblings that are too narrow share one. */
function layOut(top, width) {
  const boxes = ancestorsOf(top).map((node, depth) => ({ node, depth, start: 0, size: 1, isAbove: true }));
  const addBox = (node, depth, start, size) => {
    boxes.push({ node, depth, start, size });
    const sizeOf = (child) => (size * child.weight) / node.weight;
    const wide = node.children.filter((child) => sizeOf(child) * width >= markSize(NARROWEST_BOX));
    for (const child of wide) {
      addBox(child, depth + 1, start, sizeOf(child));
      start += sizeOf(child);
    }
    const narrow = node.children.slice(wide.length);
    const rest = d3.sum(narrow, sizeOf);
    if (rest * width >= 1) boxes.push({ node, narrow, depth: depth + 1, start, size: rest });
  };
  addBox(top, boxes.length, 0, 1);
  return boxes.map((box) => ({ ...box, hasLabel: box.size * width >= NARROWEST_LABEL }));
}

function linkToRows(siblings, grouping, data) {
  const filter = filterOf(siblings, grouping);
  return filter === null ? null : linkTo(data.table, filter);
}

function asMark(box, top, grouping, data) {
  const { node, narrow } = box;
  const showsRows = narrow || !node.children.length || (node === top && node.parent);
  const zoomLink = `#${new URLSearchParams({ [`${data.id}.zoom`]: addressOf(node) })}`;
  const link = showsRows ? linkToRows(narrow ?? [node], grouping, data) : zoomLink;
  const isCurrent = node === top && !narrow;
  if (narrow) {
    const label = plural(narrow.length, "other");
    const cost = { calls: d3.sum(narrow, (each) => each.calls), timeNs: d3.sum(narrow, (each) => each.timeNs) };
    return { ...box, label, link, tip: `${label} in ${node.label}: ${describeCost(cost, data)}` };
  }
  const name = node.kind === "shape" ? `${node.parent.label} ${node.label}` : node.label;
  const tip = [`${name}: ${describeCost(node, data)}`, node.source].filter(Boolean).join("\n");
  return { ...box, label: node.kind === "shape" ? sizesFirst(node.label) : node.label, link, tip, isCurrent };
}

/** Moves the sizes to the front of the arguments, as a box seldom has room for all. */
function sizesFirst(args) {
  const isSize = (word) => /^(?!ld|inc)\w+=\d|^\d/.test(word);
  const words = args.split(" ");
  return [...words.filter(isSize), ...words.filter((word) => !isSize(word))].join(" ");
}

function drawBoxes(drawing, boxes, search, data) {
  const holdsMatches = (box) => (box.narrow ?? [box.node]).some(search.holdsMatches);
  const isMatch = (box) => (box.narrow ? holdsMatches(box) && !search.isInMatch(box.node) : search.isMatch(box.node));
  const stack = drawing.append("div").attr("class", "flame");
  stack.style("--depth", d3.max(boxes, (box) => box.depth) + 1);
  addMarks(stack, boxes)
    .attr("class", (box) => `mark ${box.narrow ? "narrow" : stepOfNode(box.node, data).colour}`)
    .classed("above", (box) => box.isAbove)
    .classed("current", (box) => box.isCurrent)
    .classed("match", (box) => search && isMatch(box))
    .classed("no-match", (box) => search && !holdsMatches(box))
    .style("--depth", (box) => box.depth)
    .style("left", (box) => `${100 * box.start}%`)
    .style("width", (box) => `${100 * box.size}%`)
    .text((box) => (box.hasLabel ? box.label : ""));
}

function drawScale(drawing, width, top, { isTimed, outside }) {
  const timeTitle = outside.length ? "Time" : "Time in calls";
  const title = isTimed ? timeTitle : "Calls";
  const x = d3.scaleLinear([0, top.weight || 1], [0, width]);
  const ticks = ticksOf(x, tickAs(isTimed ? "ns" : "count")).filter(([value]) => Number.isInteger(value));
  addBottomAxis(addSvg(drawing, width, MARGIN.bottom + 2, title), x, 2, ticks, title);
}

function stepOfNode(node, { familyColours, otherColour }) {
  if (!node.family) return CALLER_STEPS[node.kind] ?? { colour: "pale" };
  const [, colour] = familyColours.find(([family]) => family === node.family) ?? [];
  return colour ? { label: node.family, colour } : { label: "other routines", colour: otherColour };
}

function keySteps(boxes, data) {
  const steps = boxes.map((box) => stepOfNode(box.node, data));
  if (boxes.some((box) => box.narrow)) steps.push({ label: "several, too narrow to draw", shape: "narrow" });
  return [...new Map(steps.filter((step) => step.label).map((step) => [step.label, step])).values()];
}

function describeCost({ calls, timeNs }, { isTimed, whole }) {
  if (!isTimed) return plural(calls, "call");
  const count = calls || !timeNs ? `${plural(calls, "call")}, ` : "";
  return `${count}${duration(timeNs)}, ${percent((100 * timeNs) / whole.timeNs)}% of ${whole.name}`;
}
