// Turns the wheel, a drag and a pinch into zoom and pan, and a hover or a tap into a cursor.
import { clamp } from "./format.js";

/** The pixels in a wheel event's unit: a pixel, a line or a page. */
const WHEEL_PX = [1, 30, 300];
const PX_TO_DOUBLE = 240;

/**
 * @param {HTMLElement} plots
 * @param {import("./viewport.js").Viewport} view
 * @param {(cursor: import("./readout.js").Cursor | null) => void} point Follows every change.
 */
export function watchGestures(plots, view, point) {
  /**
   * Where each pointer that is down last was, as a share of the width.
   * @type {Map<number, number>}
   */
  const held = new Map();

  /** @param {MouseEvent} event */
  function locate(event) {
    const { left, top, width, height } = plots.getBoundingClientRect();
    return { x: (event.clientX - left) / width, y: clamp((event.clientY - top) / height, 0, 1) };
  }

  /** @param {MouseEvent} event */
  function pointAt(event) {
    const { x, y } = locate(event);
    point(held.size > 1 ? null : { x: clamp(x, 0, 1), y });
  }

  function grip() {
    const [a, b = a] = held.values();
    return { middle: (a + b) / 2, spread: Math.max(Math.abs(a - b), 0.05) };
  }

  plots.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    plots.setPointerCapture(event.pointerId);
    held.set(event.pointerId, locate(event).x);
    pointAt(event);
  });
  plots.addEventListener("pointermove", (event) => {
    if (held.has(event.pointerId)) {
      const before = grip();
      held.set(event.pointerId, locate(event).x);
      const now = grip();
      const hz = view.low + before.middle * view.span;
      view.show(hz, view.span * (before.spread / now.spread), now.middle);
    }
    pointAt(event);
  });
  plots.addEventListener("pointerup", (event) => held.delete(event.pointerId));
  plots.addEventListener("pointercancel", (event) => {
    held.delete(event.pointerId);
    point(null);
  });
  plots.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch") point(null); // a tap leaves its cursor
  });
  plots.addEventListener("dblclick", (event) => {
    view.showAll();
    pointAt(event);
  });
  plots.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const unit = WHEEL_PX[event.deltaMode];
      const gain = event.ctrlKey && Math.abs(event.deltaY) < 50 ? 4 : 1; // a touchpad's pinch
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
        view.pan((event.deltaX * unit) / plots.clientWidth);
      else view.zoom(2 ** ((-event.deltaY * unit * gain) / PX_TO_DOUBLE), locate(event).x);
      pointAt(event);
    },
    { passive: false },
  );
}
