// All that the reader has chosen is kept in the address, and all that shows is drawn from there. So Back, a reload
// and a link that is sent on give the same page:
//
//     #at=args&args=DGEMM+n%3D2&args.sort=-gflops&flame.zoom=0.2
//
// `at` is the element to show. Every other key is the id of a table or a chart, alone or with one of its settings.
import { focusOn } from "./focus.js";

let chosen = parseChoices(location.hash);
const watchers = [];

export function choice(key) {
  return chosen.get(key) ?? "";
}

/** Calls `redraw` now, and whenever the choices for that id change. */
export function watchChoices(id, redraw) {
  watchers.push({ id, redraw, seen: choicesFor(id) });
  redraw();
}

/** Writes choices to the address; an empty value is the default. Back undoes a link, but not each letter typed. */
export function choose(changes, { canGoBack = false } = {}) {
  for (const [key, value] of Object.entries(changes)) {
    if (value) chosen.set(key, value);
    else chosen.delete(key);
  }
  writeHistory(canGoBack ? "pushState" : "replaceState", null);
  notifyWatchers();
}

/** Returns a link into a table with a filter, as markup.py does. */
export function linkTo(tableId, filter) {
  return `#${new URLSearchParams({ at: tableId, [tableId]: filter })}`;
}

export function followLinks() {
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(link);
  });
  addEventListener("popstate", ({ state }) => {
    chosen = parseChoices(location.hash);
    notifyWatchers();
    if (state) returnTo(state);
  });
  reveal(choice("at"));
}

function writeHistory(method, state) {
  try {
    history[method](state, "", `#${chosen}`);
  } catch {
    // A frame in a notebook has no address of its own, and Safari allows only so many changes a minute.
  }
}

/** Applies a link, which changes only the choices that it names. */
function follow(link) {
  const href = link.getAttribute("href");
  writeHistory("replaceState", { href, placeId: link.closest("[id]")?.id });
  const target = parseChoices(href);
  const at = target.get("at") ?? "";
  const firstPage = target.has(at) ? { [`${at}.page`]: "" } : {};
  choose({ at, ...firstPage, ...Object.fromEntries(target) }, { canGoBack: true });
  reveal(at);
}

/** After Back, gives the focus to the link by which the reader left. */
function returnTo({ href, placeId }) {
  const links = (document.getElementById(placeId) ?? document).querySelectorAll("a");
  const link = [...links].find((each) => each.getAttribute("href") === href);
  if (link) focusOn(link);
}

function reveal(id) {
  const element = id && document.getElementById(id);
  if (!element) return;
  if (element instanceof HTMLDetailsElement) element.open = true;
  focusOn(element);
  element.scrollIntoView();
}

/** Returns the choices in an address. A plain anchor, which needs no script, names only the element to show. */
function parseChoices(hash) {
  const text = hash.slice(1);
  return new URLSearchParams(text === "" || text.includes("=") ? text : `at=${text}`);
}

function choicesFor(id) {
  return JSON.stringify([...chosen].filter(([key]) => key.split(".")[0] === id));
}

function notifyWatchers() {
  for (const watcher of watchers) {
    const now = choicesFor(watcher.id);
    if (now === watcher.seen) continue;
    watcher.seen = now;
    watcher.redraw();
  }
}
