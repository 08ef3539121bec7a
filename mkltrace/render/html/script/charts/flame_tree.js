// The tree behind the flame graph: from regions and frames down to routines and shapes. See charts/flame.py.
import { d3 } from "../d3.js";
import { exactly } from "../query.js";

/**
 * Returns the nodes, the root first. The children of each are sorted, the heaviest first.
 * A node's `term` is what it adds to the filter of its parent, to find its own rows.
 */
export function buildFlameTree(data, rows, grouping) {
  const nodes = [];
  const root = newNode(nodes, null, { label: "all calls", kind: "root" });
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
  }
  for (const node of nodes) node.children = d3.sort(node.byLabel?.values() ?? [], (child) => -child.weight);
  return nodes;
}

export function ancestorsOf(node) {
  return node.parent ? [...ancestorsOf(node.parent), node.parent] : [];
}

/** Returns the filter that finds a node's rows. The paths under one caller have consecutive numbers. */
export function filterOf(node, grouping) {
  const terms = [...ancestorsOf(node), node].map((each) => each.term);
  const [first, last] = node.pathRange;
  if (grouping === "path" && node.parent) terms.unshift(first === last ? `path=${first}` : `path=${first}..${last}`);
  if (node.args !== undefined) terms.push(exactly("args", node.args));
  return terms.filter(Boolean).join(" ");
}

function* rowsOf(data, rows) {
  const [paths, names, families, args, calls, timesNs] = ["path", "name", "family", "args", "calls", "time_ns"].map(
    (key) => rows.column(key)?.values,
  );
  for (let index = 0; index < rows.size; index++) {
    const path = paths ? paths[index] : 1;
    yield {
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
    return [{ label: path.site, kind: "site", source: path.source, term: exactly("site", path.site) }];
  const regions = path.regions.map((label) => ({ label, kind: "region" }));
  return [...regions, ...path.frames.map((number) => data.frames[number])];
}

function childOf(nodes, parent, level) {
  const id = `${level.kind} ${level.label}`;
  parent.byLabel ??= new Map();
  if (!parent.byLabel.has(id)) parent.byLabel.set(id, newNode(nodes, parent, level));
  return parent.byLabel.get(id);
}

function newNode(nodes, parent, level) {
  const node = { ...level, parent, index: nodes.length, calls: 0, timeNs: 0, weight: 0, pathRange: [Infinity, 0] };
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
