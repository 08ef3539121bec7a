export { extent, greatest, group, max, range, rollup, sort, sum } from "d3-array";
export { axisBottom, axisLeft } from "d3-axis";
export { scaleLinear, scaleLog, scaleSqrt } from "d3-scale";
export { select } from "d3-selection";
