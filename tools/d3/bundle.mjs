// Writes the parts of D3 as one constant, beneath the licence that must go with every copy.
import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const TARGET = "../../mkltrace/render/html/script/d3.js";

const { esbuild, ...packages } = JSON.parse(readFileSync("package.json")).dependencies;
const licenceOf = (name) => readFileSync(`node_modules/${name}/LICENSE`, "utf8").trim().split("\n\n");
const holders = Object.entries(packages).map(([name, version]) => `${name} ${version}: ${licenceOf(name)[0]}`);
const [, ...terms] = licenceOf("d3-array");

const { outputFiles } = buildSync({
  entryPoints: ["parts.js"],
  bundle: true,
  minify: true,
  globalName: "d3",
  write: false,
});
const code = outputFiles[0].text.replace(/^("use strict";)?var d3=/, "export const d3=");
writeFileSync(
  TARGET,
  `/* Made by \`make d3\`. ISC licence:\n\n${holders.join("\n")}\n\n${terms.join("\n\n")} */\n${code}`,
);
