// A mark is a box, bar, cell or circle of a chart. It tells its figures, leads to its rows, and takes the focus.
import { d3 } from "./d3.js";
import { focusOn } from "./focus.js";

const DIRECTIONS = {
  ArrowLeft: { along: "x", across: "y", sign: -1 },
  ArrowRight: { along: "x", across: "y", sign: 1 },
  ArrowUp: { along: "y", across: "x", sign: -1 },
  ArrowDown: { along: "y", across: "x", sign: 1 },
};
const TIP_GAP = 12;
const FINGER = 24; // pixels, the least size of a target by WCAG 2.2
const FOR_FINGERS = matchMedia("(pointer: coarse), (max-width: 680px)"); // as in touch.css

/** Returns how large a mark must be: as given, but as large as a finger on a touch screen or a phone. */
export function markSize(usual) {
  return FOR_FINGERS.matches ? Math.max(usual, FINGER) : usual;
}

/** Returns an element to draw each mark in. A mark has a `tip`, and perhaps a `link`. */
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

/** Makes a chart one stop for the Tab key. The arrow keys go on from there. */
export function makeReachable(drawing) {
  const first = drawing.querySelector(".mark.current") ?? drawing.querySelector(".mark");
  first?.setAttribute("tabindex", 0);
}

export function listenToMarks() {
  document.addEventListener("pointermove", (event) => showTip(event.target.closest?.(".mark"), event));
  document.addEventListener("focusin", ({ target }) => {
    showTip(target.matches(".mark:focus-visible") ? target : null, centreOf(target));
  });
  document.addEventListener("click", (event) => {
    const mark = event.target.closest(".mark") ?? markNear(event);
    showTip(mark?.hasAttribute("href") ? null : mark, event); // a finger cannot hover
    if (mark && !mark.contains(event.target)) mark.dispatchEvent(new MouseEvent("click", event));
  });
  addEventListener("scroll", () => document.activeElement.matches(".mark:focus-visible") || showTip(null));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") showTip(null);
    if (event.key in DIRECTIONS && !event.altKey && event.target.matches(".mark")) {
      event.preventDefault();
      moveFocus(event.target, DIRECTIONS[event.key]);
    }
  });
}

/** Returns the mark that a click in a chart has only just missed, if any. */
function markNear({ target, x, y }) {
  const gapTo = ([low, high], place) => Math.max(low - place, place - high, 0);
  const distanceTo = (spans) => Math.hypot(gapTo(spans.x, x), gapTo(spans.y, y));
  const marks = [...(target.closest(".drawing")?.querySelectorAll(".mark") ?? [])];
  const nearest = d3.greatest(marks, (mark) => -distanceTo(spansOf(mark)));
  return nearest && distanceTo(spansOf(nearest)) <= markSize(0) / 2 ? nearest : null;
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

/** Focuses the nearest mark in a direction. One in line comes first, and of several such the leftmost or top. */
function moveFocus(from, { along, across, sign }) {
  const origin = spansOf(from);
  const candidates = [...from.closest(".drawing").querySelectorAll(".mark")].map((mark) => {
    const spans = spansOf(mark);
    const ahead = sign * (d3.sum(spans[along]) - d3.sum(origin[along]));
    const overlap = Math.min(spans[across][1], origin[across][1]) - Math.max(spans[across][0], origin[across][0]);
    const isInLine = overlap > 1;
    return { mark, ahead, isInLine, distance: isInLine ? Math.round(ahead) : Math.hypot(ahead, overlap) };
  });
  const [next] = d3.sort(
    candidates.filter(({ ahead }) => ahead > 1),
    ({ isInLine }) => !isInLine,
    ({ distance }) => distance,
  );
  if (next) focusOn(next.mark, { preventScroll: false });
}

function spansOf(element) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return { x: [left, right], y: [top, bottom] };
}

function centreOf(element) {
  const box = element.getBoundingClientRect();
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}
