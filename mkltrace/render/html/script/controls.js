// Boxes and menus that stand for one choice each. Whoever draws from that choice sets their value.
import { choose } from "./state.js";

/** Adds a search box. `resets` are the choices that a new text undoes. */
export function addSearchBox(parent, key, label, resets = {}) {
  return parent
    .append("input")
    .attr("type", "search")
    .attr("aria-label", label)
    .attr("autocomplete", "off")
    .attr("autocapitalize", "off")
    .attr("spellcheck", "false")
    .on("input", (event) => choose({ [key]: event.target.value, ...resets }));
}

/** Adds a menu. Each option is a value and its text. */
export function addMenu(parent, key, label, options, resets = {}) {
  const menu = parent.append("label").text(`${label} `).append("select").attr("autocomplete", "off");
  menu
    .selectAll("option")
    .data(options)
    .join("option")
    .attr("value", ([value]) => value)
    .text(([, text]) => text);
  return menu.on("change", (event) => choose({ [key]: event.target.value, ...resets }));
}

/** Sets a control's value, unless it has that already: setting it again would move the cursor. */
export function showValue(control, value) {
  if (control.property("value") !== value) control.property("value", value);
}
