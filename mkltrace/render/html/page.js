"use strict";

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const numeric = heading.classList.contains("n");
  const previous = heading.getAttribute("aria-sort");
  const descending = previous ? previous === "ascending" : numeric;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const cell = (row) => row.cells[heading.cellIndex];
  const isEmpty = (row) => cell(row).textContent === "";
  const compare = numeric
    ? (a, b) => cell(a).dataset.v - cell(b).dataset.v
    : (a, b) => cell(a).textContent.localeCompare(cell(b).textContent, "en", { numeric: true });
  const order = (a, b) => isEmpty(a) - isEmpty(b) || (descending ? compare(b, a) : compare(a, b)) || 0;
  for (const row of [...body.rows].sort(order)) body.append(row);
}

function filterBy(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of input.closest(".card").querySelector("tbody").rows) {
    const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
    row.hidden = !words.every((word) => text.includes(word));
  }
}

function showTip(event) {
  const tip = document.getElementById("tip");
  const text = event.target.dataset?.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(4, event.clientY - tip.offsetHeight - 12)}px`;
}

// Without scripts the browser shows a mark's <title>. Ours comes at once, and on a touch screen too.
for (const title of document.querySelectorAll("svg title")) {
  title.parentNode.dataset.tip = title.textContent;
  title.remove();
}
for (const button of document.querySelectorAll("th button")) {
  button.parentNode.addEventListener("click", () => sortBy(button.parentNode));
}
document.addEventListener("input", (event) => filterBy(event.target));
document.addEventListener("pointermove", showTip);
document.addEventListener("pointerdown", showTip);
