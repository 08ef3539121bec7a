// What all the marks of a chart can do: tell their figures, lead to their rows, and be reached by keyboard.
import { d3 } from "./d3.js";

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const TIP_GAP = 12;

/** Each mark has a `tip`, and perhaps a `link`. Returns an element for each, to draw it in. */
export function addMarks(parent, marks) {
  return parent
    .selectAll(null)
    .data(marks)
    .join("a")
    .attr("class", "mark")
    .attr("href", (mark) => mark.link ?? null)
    .attr("role", (mark) => (mark.link ? null : "img"))
    .attr("aria-label", (mark) => mark.tip)
    .attr("tabindex", -1);
}

/** A chart is one stop for the Tab key. The arrow keys go on from there. */
export function makeReachable(drawing, takesFocus) {
  const first = drawing.querySelector(".mark.current") ?? drawing.querySelector(".mark");
  first?.setAttribute("tabindex", 0);
  if (takesFocus) first?.focus({ preventScroll: true });
}

export function listenToMarks() {
  document.addEventListener("pointermove", (event) => showTip(event.target.closest?.(".mark"), event));
  document.addEventListener("focusin", ({ target }) => {
    showTip(target.matches(".mark:focus-visible") ? target : null, centreOf(target));
  });
  document.addEventListener("click", (event) => event.target.closest("a[href]") && showTip(null));
  addEventListener("scroll", () => document.activeElement.matches(".mark:focus-visible") || showTip(null));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") showTip(null);
    if (event.key in DIRECTIONS && !event.altKey && event.target.matches(".mark")) {
      event.preventDefault();
      moveFocus(event.target, DIRECTIONS[event.key]);
    }
  });
}

function showTip(mark, point) {
  const tip = document.getElementById("tip");
  tip.hidden = !mark;
  if (!mark) return;
  tip.textContent = mark.getAttribute("aria-label");
  tip.style.left = "0"; // so that it is measured at its full width
  const above = point.y - tip.offsetHeight - TIP_GAP;
  tip.style.left = `${Math.max(4, Math.min(point.x + TIP_GAP, innerWidth - tip.offsetWidth - 2 * TIP_GAP))}px`;
  tip.style.top = `${above > 0 ? above : point.y + 2 * TIP_GAP}px`;
}

/** To the nearest mark in that direction, and rather one that is in line. */
function moveFocus(from, [right, down]) {
  const origin = from.getBoundingClientRect();
  const distanceTo = (mark) => {
    const box = mark.getBoundingClientRect();
    const [across, along] = right ? ["y", "x"] : ["x", "y"];
    const ahead = (centreOf(mark)[along] - centreOf(from)[along]) * (right + down);
    const gap = right
      ? gapBetween(origin.top, origin.bottom, box.top, box.bottom)
      : gapBetween(origin.left, origin.right, box.left, box.right);
    const aside = Math.abs(box[across] - origin[across]);
    return ahead > 0.5 ? ahead + (gap >= 0 ? 1000 + 3 * gap : 0) + aside / 1000 : undefined;
  };
  const next = d3.least(from.closest(".drawing").querySelectorAll(".mark"), distanceTo);
  if (!next) return;
  from.setAttribute("tabindex", -1);
  next.setAttribute("tabindex", 0);
  next.focus();
}

/** Negative where the two spans overlap. */
function gapBetween(start, end, otherStart, otherEnd) {
  return Math.max(start, otherStart) - Math.min(end, otherEnd) + 1;
}

function centreOf(element) {
  const box = element.getBoundingClientRect();
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}
