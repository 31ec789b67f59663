// Reads out the bin under the cursor, or without a cursor the strongest in view.
import { byId, place, setText } from "./dom.js";
import { clamp, clock, fixed, frequency } from "./format.js";
import { levelOf } from "./history.js";

/** @typedef {{x: number, y: number}} Cursor Shares of the plots' width and height. */

/** @param {Cursor | null} cursor In pixels below the top of the waterfall. */
function depthOf(cursor) {
  const { top, height } = byId("plots").getBoundingClientRect();
  return top + (cursor?.y ?? 0) * height - byId("waterfall").getBoundingClientRect().top;
}

/** @param {Cursor | null} cursor @param {import("./waterfall.js").Rows} rows */
export const frameUnder = (cursor, rows) => rows.frameAt(Math.max(depthOf(cursor), 0));

/**
 * @param {Cursor | null} cursor
 * @param {import("./waterfall.js").Rows} rows
 * @param {import("./viewport.js").Viewport} view
 */
export function drawReadout(cursor, rows, view) {
  const plots = byId("plots").getBoundingClientRect();
  const [x, y] = cursor ? [cursor.x * plots.width, cursor.y * plots.height] : [0, 0];
  const frame = frameUnder(cursor, rows);
  const columns = new Int32Array(cursor ? Math.max(Math.round(plots.width), 1) : 1);
  const column = clamp(Math.floor(x), 0, columns.length - 1);
  const bin = frame ? view.reduce(frame, frame.codes, columns)[column] : -1;
  const isKnown = frame && bin >= 0;
  const hz = isKnown ? frame.first + bin * frame.binHz : view.low + (cursor?.x ?? NaN) * view.span;

  setText(byId("readout-kind"), cursor ? "Cursor" : "Peak");
  setText(byId("readout-frequency"), frequency(hz, frame?.binHz ?? view.span / plots.width));
  setText(byId("readout-level"), isKnown ? fixed(levelOf(frame, bin), 1, "dBFS") : "");
  setText(
    byId("readout-time"),
    frame ? clock(frame.time, frame.epoch, 2) + (isNaN(frame.epoch) ? "" : " UTC") : "",
  );
  byId("cursor-x").hidden = !cursor;
  byId("cursor-y").hidden = !cursor || depthOf(cursor) < 0;
  place(byId("cursor-x"), { left: x });
  place(byId("cursor-y"), { top: y });
}
