// Turns the wheel, drags and pinches into moves of the view and of the selection's edges.
import { byId } from "../dom.js";
import { clamp } from "../format.js";
import { TAP_PX, wheelSteps } from "../gestures.js";

/** @typedef {import("./scope.js").Cursor} Cursor */
/** @typedef {import("./recording.js").Region} Region */

const EDGE_PX = { mouse: 5, touch: 14 };
const LEAST_PINCH_PX = 60; // fingers that are closer along an axis do not zoom it

/** @param {MouseEvent} event @returns {Cursor} */
function locate(event) {
  const { left, top, width, height } = byId("waterfall").getBoundingClientRect();
  const y = Math.min((event.clientY - top) / height, 1);
  return { x: clamp((event.clientX - left) / width, 0, 1), y };
}

/**
 * @param {import("./view.js").View} view
 * @param {import("./selection.js").Selection} selection
 * @param {{point: (cursor: Cursor | null) => void, tap: (cursor: Cursor) => void}} page
 */
export function watchGestures(view, selection, { point, tap }) {
  const [plots, fall] = [byId("plots"), byId("waterfall")];
  /** @type {Map<number, Cursor>} */
  const held = new Map();
  /** @type {(keyof Region)[]} */
  let edges = [];
  let [travel, isNew] = [0, false];

  /** @param {Cursor} at @param {PointerEvent} event @returns {(keyof Region)[]} */
  function edgesAt(at, event) {
    if (!selection.region) return [];
    const { left, top, width, height } = view.rectangle(selection.region, fall);
    const [x, y] = [at.x * fall.clientWidth - left, at.y * fall.clientHeight - top];
    const reach = event.pointerType === "touch" ? EDGE_PX.touch : EDGE_PX.mouse;
    if (x < -reach || y < -reach || x > width + reach || y > height + reach) return [];
    /** @type {(keyof Region)[]} */
    const near = [];
    if (Math.min(x, width - x) < reach) near.push(x < width / 2 ? "low" : "high");
    if (Math.min(y, height - y) < reach) near.push(y < height / 2 ? "time" : "end");
    return near;
  }

  /** @param {"x" | "y"} axis */
  function grip(axis) {
    const places = [...held.values()].map((at) => at[axis]);
    const [a, b] = [places[0], places[1] ?? places[0]];
    const least = LEAST_PINCH_PX / (axis === "x" ? fall.clientWidth : fall.clientHeight);
    return { middle: (a + b) / 2, spread: Math.max(Math.abs(a - b), least) };
  }

  /** @param {PointerEvent} event @param {Cursor} from @param {Cursor} to */
  function drag(event, from, to) {
    travel += Math.hypot((to.x - from.x) * fall.clientWidth, (to.y - from.y) * fall.clientHeight);
    const before = [grip("x"), grip("y")];
    held.set(event.pointerId, to);
    if (travel <= TAP_PX) return;
    if (held.size === 1 && edges.length)
      return selection.drag(edges, view.time.valueAt(Math.max(to.y, 0)), view.hz.valueAt(to.x));
    [grip("x"), grip("y")].forEach(({ middle, spread }, i) => {
      const axis = i ? view.time : view.hz;
      axis.show(axis.valueAt(before[i].middle), axis.span * (before[i].spread / spread), middle);
    });
  }

  plots.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const at = locate(event);
    plots.setPointerCapture(event.pointerId);
    held.set(event.pointerId, at);
    travel = held.size > 1 ? Infinity : 0;
    isNew = held.size === 1 && (event.shiftKey || selection.isDrawing);
    edges = held.size > 1 ? [] : isNew ? ["end", "high"] : edgesAt(at, event);
    if (isNew) selection.begin(view.time.valueAt(Math.max(at.y, 0)), view.hz.valueAt(at.x));
    point(at);
  });
  plots.addEventListener("pointermove", (event) => {
    const [from, to] = [held.get(event.pointerId), locate(event)];
    if (from) drag(event, from, to);
    else plots.dataset.edges = edgesAt(to, event).join(" ");
    point(to);
  });
  for (const type of ["pointerup", "pointercancel"])
    plots.addEventListener(type, (event) => {
      const { pointerId } = /** @type {PointerEvent} */ (event);
      const at = held.get(pointerId);
      held.delete(pointerId);
      if (at && edges.length) selection.drop();
      if (at && travel <= TAP_PX && type === "pointerup") tap(at);
      edges = [];
    });
  plots.addEventListener("pointerleave", (event) => event.pointerType === "touch" || point(null));
  plots.addEventListener(
    "wheel",
    (event) => {
      const [{ factor, across }, at] = [wheelSteps(event), locate(event)];
      const isFrequency = event.shiftKey || at.y < 0;
      if (across) view.hz.pan(across / fall.clientWidth);
      if (isFrequency || event.ctrlKey) view.hz.zoom(factor, at.x);
      if (!isFrequency) view.time.zoom(factor, at.y);
      point(at);
    },
    { passive: false },
  );
}
