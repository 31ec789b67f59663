// Lets a row of the table of signals be chosen. Tab stops at the table once, and arrows move in it.
import { byId, make } from "./dom.js";

/** @param {number} cells After the one with the name. */
export function makeRow(cells) {
  const button = make("button");
  button.tabIndex = byId("signal-rows").children.length ? -1 : 0;
  return make("tr", "", make("td", "", button), ...Array.from({ length: cells }, () => make("td")));
}

/** @param {(index: number) => void} choose */
export function watchRows(choose) {
  const rowOf = (/** @type {Event} */ { target }) =>
    target instanceof Element ? target.closest("tr") : null;
  byId("signal-rows").addEventListener("click", (event) => {
    const row = rowOf(event);
    if (row) choose(row.sectionRowIndex);
  });
  byId("signal-rows").addEventListener("keydown", (event) => {
    const row = rowOf(event);
    const next = { ArrowUp: row?.previousElementSibling, ArrowDown: row?.nextElementSibling }[
      event.key
    ];
    if (!next) return;
    event.preventDefault();
    next.querySelector("button")?.focus();
  });
}
