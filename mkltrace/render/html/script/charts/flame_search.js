// A search of the flame graph finds the calls whose stack, from the root down to the shape, has every term.
import { compileFilter } from "../query.js";
import { Rows } from "../rows.js";

/** Returns a table with a row for each node, for a filter to search. */
export function searchableRows(nodes) {
  const column = (key, cellOf) => ({ key, heading: key, values: nodes.map(cellOf) });
  return new Rows([
    column("routine", (node) => (node.kind === "routine" ? node.label : null)),
    column("args", (node) => node.args ?? null),
    column("label", (node) => (node.parent && !node.args ? node.label : null)),
    { ...column("site", (node) => node.site ?? null), isHidden: true },
    column("source", (node) => node.source ?? null),
  ]);
}

/** Returns what a search finds, or null without one. Each node must come after its parent. */
export function searchFlame(nodes, rows, text) {
  const { terms, remarks } = compileFilter(text, rows);
  if (!terms.length) return null;

  const stackMatches = nodes.map(() => true);
  for (const { test, isWanted } of terms) {
    const isInStack = [];
    for (const { index, parent } of nodes) {
      isInStack[index] = Boolean(parent && isInStack[parent.index]) || test(index);
      stackMatches[index] &&= isInStack[index] === isWanted;
    }
  }

  const leaves = nodes.map(() => 0);
  const foundLeaves = nodes.map(() => 0);
  const total = { calls: 0, timeNs: 0 };
  for (const leaf of nodes.filter((node) => node.parent && !node.children.length)) {
    for (let node = leaf; node; node = node.parent) {
      leaves[node.index]++;
      foundLeaves[node.index] += stackMatches[leaf.index];
    }
    if (!stackMatches[leaf.index]) continue;
    total.calls += leaf.calls;
    total.timeNs += leaf.timeNs;
  }

  const isInMatch = ({ parent, index }) =>
    Boolean(parent) && stackMatches[index] && foundLeaves[index] === leaves[index];
  return {
    total,
    remarks,
    holdsMatches: (node) => foundLeaves[node.index] > 0,
    isInMatch,
    isMatch: (node) => isInMatch(node) && !isInMatch(node.parent), // only the outermost is lit
  };
}
