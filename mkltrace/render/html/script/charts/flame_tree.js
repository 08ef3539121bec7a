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
  const callersOf = (call) => callersByGrouping(data, grouping, call);

  const routines = new Map();
  for (const call of callsOf(data, rows)) {
    const id = `${call.path} ${call.name}`;
    if (!routines.has(id)) {
      const routine = { label: call.name, kind: "routine", family: call.family, term: exactly("routine", call.name) };
      const steps = [...callersOf(call), routine];
      routines.set(
        id,
        steps.reduce((parent, step) => childOf(nodes, parent, step), root),
      );
    }
    const isListed = call.args !== undefined;
    const label = isListed ? call.args || "(no arguments)" : "(shapes that the page does not hold)";
    const leaf = childOf(nodes, routines.get(id), { label, kind: "shape", family: call.family, args: call.args });
    addCall(leaf, call, data.isTimed);
  }
  for (const node of nodes) node.children = d3.sort(node.byLabel?.values() ?? [], (child) => -child.weight);
  return nodes;
}

export function ancestorsOf(node) {
  return node.parent ? [...ancestorsOf(node.parent), node.parent] : [];
}

/** The filter that finds a node's rows. Paths that start alike have a range of numbers, and no other has one of those. */
export function filterOf(node, grouping) {
  const terms = [...ancestorsOf(node), node].map((each) => each.term);
  const [first, last] = node.pathRange;
  if (grouping === "path" && node.parent) terms.unshift(first === last ? `path=${first}` : `path=${first}..${last}`);
  if (node.args !== undefined) terms.push(exactly("args", node.args));
  return terms.filter(Boolean).join(" ");
}

function* callsOf(data, rows) {
  const [paths, names, families, args, calls, timesNs] = ["path", "name", "family", "args", "calls", "time_ns"].map(
    (key) => rows.column(key)?.values,
  );
  for (let row = 0; row < rows.size; row++) {
    const path = paths ? paths[row] : 1;
    yield { path, name: names[row], family: families[row], args: args[row], calls: calls[row], time_ns: timesNs[row] };
  }
  yield* data.unlisted;
}

function callersByGrouping(data, grouping, call) {
  const path = data.paths[call.path - 1];
  if (grouping === "routine") {
    return [{ label: call.family, kind: "family", family: call.family, term: exactly("family", call.family) }];
  }
  if (grouping === "site")
    return [{ label: path.site, kind: "site", source: path.source, term: exactly("site", path.site) }];
  const regions = path.regions.map((label) => ({ label, kind: "region" }));
  return [...regions, ...path.frames.map((number) => data.frames[number])];
}

function childOf(nodes, parent, step) {
  const id = `${step.kind} ${step.label}`;
  parent.byLabel ??= new Map();
  if (!parent.byLabel.has(id)) parent.byLabel.set(id, newNode(nodes, parent, step));
  return parent.byLabel.get(id);
}

function newNode(nodes, parent, step) {
  const node = { ...step, parent, index: nodes.length, calls: 0, timeNs: 0, weight: 0, pathRange: [Infinity, 0] };
  nodes.push(node);
  return node;
}

function addCall(leaf, call, isTimed) {
  for (let node = leaf; node; node = node.parent) {
    node.calls += call.calls;
    node.timeNs += call.time_ns;
    node.weight = isTimed ? node.timeNs : node.calls;
    node.pathRange[0] = Math.min(node.pathRange[0], call.path);
    node.pathRange[1] = Math.max(node.pathRange[1], call.path);
  }
}
