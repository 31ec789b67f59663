// The keys of both pages.
import { byId } from "./dom.js";
import { clamp } from "./format.js";

/** @typedef {{x: number, y: number}} Cursor */

/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

/**
 * Space, Enter and the arrows keep their usual jobs unless the plots, or nothing, have the focus.
 * @param {Record<string, string | undefined>} buttons The one that each key presses.
 * @param {object} page
 * @param {() => Cursor | null} page.cursor
 * @param {(cursor: Cursor | null) => void} page.point Follows every key.
 * @param {() => void} page.choose
 * @param {(x: number, y: number) => unknown} page.arrow
 */
export function watchKeys(buttons, { cursor, point, choose, arrow }) {
  document.addEventListener("keydown", (event) => {
    const { target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || byId("band").hidden) return;
    if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) return;
    const key = event.key.toLowerCase();
    const [step, button, plots] = [ARROWS[key], buttons[key], byId("plots")];
    const isShared = step || key === "enter" || (key === " " && target !== document.body);
    if (target !== plots && isShared) return;
    let at = cursor();
    if (step && event.shiftKey) {
      const [{ x, y }, pace] = [at ?? { x: 0.5, y: 0.2 }, event.repeat ? 5 : 1];
      at = {
        x: clamp(x + (pace * step[0]) / plots.clientWidth, 0, 1),
        y: clamp(y + (2 * pace * step[1]) / plots.clientHeight, 0, 1),
      };
    } else if (step) arrow(...step);
    else if (key === "escape") at = null;
    else if (key === "enter") choose();
    else if (button && !byId(button).closest("[hidden]")) byId(button).click();
    else return;
    event.preventDefault();
    point(at);
  });
}
