// The tree behind the flame graph: from regions and frames down to routines and shapes. See charts/flame.py.
import { d3 } from "../d3.js";
import { between, exactly } from "../query.js";

/**
 * Returns the nodes, the root first, and the number of each row. The children of each are sorted, the heaviest first.
 * A node's `term` is what it adds to the filter of its parent, to find its own rows. Its `rowRange` has the first and
 * the last number of those, where the rows are numbered from left to right.
 */
export function buildFlameTree(data, rows, grouping) {
  const nodes = [];
  const root = newNode(nodes, null, { label: data.outside.length ? "the whole run" : "all calls", kind: "root" });
  const callersOf = (row) => callersByGrouping(data, grouping, row);

  const routines = new Map();
  for (const row of rowsOf(data, rows)) {
    const id = `${row.path} ${row.name}`;
    if (!routines.has(id)) {
      const routine = { label: row.name, kind: "routine", family: row.family, term: exactly("routine", row.name) };
      const caller = callersOf(row).reduce((parent, level) => childOf(nodes, parent, level), root);
      routines.set(id, childOf(nodes, caller, routine));
    }
    const isListed = row.args !== undefined;
    const label = isListed ? row.args || "(no arguments)" : "(shapes that the page does not hold)";
    const leaf = childOf(nodes, routines.get(id), { label, kind: "shape", family: row.family, args: row.args });
    addRow(leaf, row, data.isTimed);
    if (isListed) leaf.rows.push(row.index);
  }
  for (const spot of data.outside) {
    const leaf = levelsOutside(data, grouping, spot).reduce((parent, level) => childOf(nodes, parent, level), root);
    for (const node of [...ancestorsOf(leaf), leaf]) node.weight = node.timeNs += spot.timeNs;
  }
  for (const node of nodes) node.children = d3.sort(node.byLabel?.values() ?? [], (child) => -child.weight);
  return { nodes, rowNumbers: numberRows(root, rows.size) };
}

function numberRows(root, count) {
  const numbers = new Array(count);
  let last = 0;
  const visit = (node) => {
    const first = last + 1;
    for (const row of node.rows) numbers[row] = ++last;
    node.children.forEach(visit);
    node.rowRange = [first, last];
  };
  visit(root);
  return numbers;
}

/** Returns the name by which a filter finds rows by their numbers. */
export function numberField(grouping) {
  return `flame_${grouping}`;
}

export function ancestorsOf(node) {
  return node.parent ? [...ancestorsOf(node.parent), node.parent] : [];
}

/** Returns the filter that finds the rows of neighbouring siblings, or null if the page holds none of them. */
export function filterOf(siblings, grouping) {
  const [node] = siblings;
  const rowRange = [node.rowRange[0], siblings.at(-1).rowRange[1]];
  if (rowRange[0] > rowRange[1]) return null;
  const terms =
    siblings.length > 1
      ? [...termsOf(node.parent, grouping), between(numberField(grouping), rowRange)]
      : termsOf(node, grouping);
  return terms.join(" ");
}

/** The paths under one caller have consecutive numbers. */
function termsOf(node, grouping) {
  const terms = [...ancestorsOf(node), node].map((each) => each.term);
  if (grouping === "path" && node.parent) terms.unshift(between("path", node.pathRange));
  if (node.args !== undefined) terms.push(exactly("args", node.args));
  return terms.filter(Boolean);
}

function* rowsOf(data, rows) {
  const [paths, names, families, args, calls, timesNs] = ["path", "name", "family", "args", "calls", "time_ns"].map(
    (key) => rows.column(key)?.values,
  );
  for (let index = 0; index < rows.size; index++) {
    const path = paths ? paths[index] : 1;
    yield {
      index,
      path,
      name: names[index],
      family: families[index],
      args: args[index],
      calls: calls[index],
      time_ns: timesNs[index],
    };
  }
  yield* data.unlisted;
}

function callersByGrouping(data, grouping, row) {
  const path = data.paths[row.path - 1];
  if (grouping === "routine") {
    return [{ label: row.family, kind: "family", family: row.family, term: exactly("family", row.family) }];
  }
  if (grouping === "site")
    return [{ label: path.site, kind: "site", site: path.site, source: path.source, term: exactly("site", path.site) }];
  const regions = path.regions.map((label) => ({ label, kind: "region" }));
  return [...regions, ...path.frames.map((number) => data.frames[number])];
}

/** Returns the way down to a sampled time, which has no calls and no rows. */
function levelsOutside(data, grouping, { frames, site, source, isWaiting }) {
  const leaf = isWaiting ? { label: "waiting", kind: "waiting" } : { label: "running outside calls", kind: "running" };
  if (grouping === "path") return [...frames.map((number) => data.frames[number]), leaf];
  const line = { label: site, kind: "site", site, source, term: exactly("site", site) };
  return grouping === "site" ? [line, leaf] : [{ label: "outside calls", kind: "frame" }, line, leaf];
}

function childOf(nodes, parent, level) {
  const id = `${level.kind} ${level.label}`;
  parent.byLabel ??= new Map();
  if (!parent.byLabel.has(id)) parent.byLabel.set(id, newNode(nodes, parent, level));
  return parent.byLabel.get(id);
}

function newNode(nodes, parent, level) {
  const node = {
    ...level,
    parent,
    index: nodes.length,
    rows: [],
    calls: 0,
    timeNs: 0,
    weight: 0,
    pathRange: [Infinity, 0],
  };
  nodes.push(node);
  return node;
}

function addRow(leaf, row, isTimed) {
  for (let node = leaf; node; node = node.parent) {
    node.calls += row.calls;
    node.timeNs += row.time_ns;
    node.weight = isTimed ? node.timeNs : node.calls;
    node.pathRange[0] = Math.min(node.pathRange[0], row.path);
    node.pathRange[1] = Math.max(node.pathRange[1], row.path);
  }
}
