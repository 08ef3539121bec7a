// The focus of the keyboard, which a browser drops when the element that has it is removed or hidden.

/** Draws a card anew. If that loses the focus, it goes to the same link or mark, else to the chart or the card. */
export function keepingFocus(card, redraw) {
  const before = document.activeElement;
  const hadFocus = card.contains(before);
  redraw();
  if (!hadFocus || (before.isConnected && !before.closest("[hidden]"))) return;

  const identityOf = (element) => `${element.getAttribute("href")} ${element.getAttribute("aria-label")}`;
  const same = [...card.querySelectorAll("a:not([hidden])")].find((link) => identityOf(link) === identityOf(before));
  focusOn(same ?? card.querySelector(".mark[tabindex='0']") ?? card);
}

/** Gives an element the focus. A chart stays one stop for the Tab key, at the mark that had the focus last. */
export function focusOn(element, options = { preventScroll: true }) {
  if (element.matches(".mark")) {
    element.closest(".drawing").querySelector(".mark[tabindex='0']")?.setAttribute("tabindex", -1);
    element.setAttribute("tabindex", 0);
  } else if (!element.matches("a[href]")) {
    element.setAttribute("tabindex", -1);
  }
  element.focus(options);
}
