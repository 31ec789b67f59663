// Turns the wheel, a drag and a pinch into zoom and pan, a hover into a cursor, and a tap into a
// choice.
import { clamp } from "./format.js";

/** The pixels in a wheel event's unit: a pixel, a line or a page. */
const WHEEL_PX = [1, 30, 300];
const PX_TO_DOUBLE = 240;

/** A pointer that moves no further has tapped. */
export const TAP_PX = 6;

/**
 * By how much a turn of the wheel zooms, or by how many pixels it pans.
 * @param {WheelEvent} event
 */
export function wheelSteps(event) {
  event.preventDefault();
  const [{ deltaX, deltaY }, unit] = [event, WHEEL_PX[event.deltaMode]];
  const gain = event.ctrlKey && Math.abs(deltaY) < 50 ? 4 : 1; // a touchpad's pinch
  if (Math.abs(deltaX) > Math.abs(deltaY) && !event.shiftKey)
    return { factor: 1, across: deltaX * unit };
  return { factor: 2 ** ((-(deltaY || deltaX) * unit * gain) / PX_TO_DOUBLE), across: 0 };
}

/**
 * @param {HTMLElement} plots
 * @param {import("./viewport.js").Viewport} view
 * @param {(cursor: import("./readout.js").Cursor | null) => void} point Follows every change.
 * @param {() => void} tap At the cursor.
 */
export function watchGestures(plots, view, point, tap) {
  /**
   * Where each pointer that is down last was, as a share of the width.
   * @type {Map<number, number>}
   */
  const held = new Map();
  /** @type {PointerEvent | null} */
  let pressed = null;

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
    pressed = held.size === 1 ? event : null;
    pointAt(event);
  });
  plots.addEventListener("pointermove", (event) => {
    if (pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) > TAP_PX) pressed = null;
    if (held.has(event.pointerId)) {
      const before = grip();
      held.set(event.pointerId, locate(event).x);
      const now = grip();
      const hz = view.valueAt(before.middle);
      view.show(hz, view.span * (before.spread / now.spread), now.middle);
    }
    pointAt(event);
  });
  plots.addEventListener("pointerup", (event) => {
    if (held.delete(event.pointerId) && pressed) tap();
  });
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
      const { factor, across } = wheelSteps(event);
      if (across) view.pan(across / plots.clientWidth);
      else view.zoom(factor, locate(event).x);
      pointAt(event);
    },
    { passive: false },
  );
}
