// What surrounds the waterfall: the spectrum, the axis of time and the readout.
import { byId, place, setText } from "../dom.js";
import {
  clamp,
  clock,
  decimalsFor,
  duration,
  fixed,
  frequency,
  phrase,
  scaled,
} from "../format.js";
import { drawSpectrum } from "../spectrum.js";
import { clockStep, labelAxis, multiples, roundStep } from "../ticks.js";

/** @typedef {import("./picture.js").Picture} Picture */
/** @typedef {import("./view.js").View} View */
/** @typedef {{x: number, y: number}} Cursor Shares of the waterfall, with y below 0 above it. */

const LABELS_APART_PX = 50;

/** @param {number} seconds @param {number} step */
function elapsed(seconds, step) {
  if (step < 10) return fixed(seconds, decimalsFor(step), "s");
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map((part) =>
    `${Math.floor(part)}`.padStart(2, "0"),
  );
  return `${Number(hours)}:${minutes}:${rest}`;
}

/** @param {View} view */
function labelTimes({ time }) {
  const least = (time.span * LABELS_APART_PX) / Math.max(byId("waterfall").clientHeight, 100);
  const step = least > 1 ? clockStep(least) : roundStep(least);
  const ticks = multiples(time.low, time.high, step).map((s) => ({
    at: time.shareOf(s),
    text: elapsed(s, step),
  }));
  labelAxis(
    byId("time-axis"),
    ticks.filter(({ at }) => at < 0.99),
  );
}

/**
 * The trace is the row under the cursor, or else the middle one, below the highest of them all.
 * @param {Picture} picture
 * @param {View} view
 * @param {number} time
 * @param {Float32Array} hold
 */
function drawTrace(picture, view, time, hold) {
  const { low, peak } = picture.fitted;
  const [floorDb, binHz] = [low - 15, view.hz.span / picture.width];
  const stepDb = Math.max(peak - floorDb, 1) / 255;
  const codes = Uint8Array.from(picture.highest(time, time), (level) =>
    clamp(Math.round((level - floorDb) / stepDb), 0, 255),
  );
  const centre = picture.overview.recording.origin;
  const frame = { first: view.hz.low + binHz / 2, binHz, codes, floorDb, stepDb, centre };
  const range = { low: low - 5, high: Math.max(peak, low + 25) };
  drawSpectrum(
    frame,
    hold.map((level) => Math.max(level, floorDb)),
    view.hz,
    range,
    centre || 0,
  );
}

/** @param {Picture} picture @param {View} view @param {Cursor | null} cursor */
function drawReadout(picture, view, cursor) {
  byId("cursor-x").hidden = !cursor;
  byId("cursor-y").hidden = !cursor || cursor.y < 0;
  byId("readout").classList.toggle("unused", !cursor);
  if (!cursor) return;
  const [{ width, height, levels, finest }, fall] = [picture, byId("waterfall")];
  const time = view.time.valueAt(Math.max(cursor.y, 0));
  const { centre = NaN, epoch = NaN } = finest.at(time) ?? {};
  const [x, y] = [cursor.x * width, cursor.y * height].map(Math.floor);
  const hz = view.hz.valueAt(cursor.x) + (centre || 0);
  setText(byId("readout-frequency"), frequency(hz, view.hz.span / width));
  setText(byId("readout-level"), fixed(levels[y * width + Math.min(x, width - 1)], 1, "dBFS"));
  setText(
    byId("readout-time"),
    phrase(
      fixed(time, decimalsFor(view.time.span / height), "s"),
      !isNaN(epoch) && `${clock(time, epoch, 3)} UTC`,
    ),
  );
  const above = byId("plots").clientHeight - fall.clientHeight;
  place(byId("cursor-x"), { left: cursor.x * fall.clientWidth });
  place(byId("cursor-y"), { top: above + cursor.y * fall.clientHeight });
}

/**
 * @param {Picture} picture
 * @param {View} view
 * @param {Cursor | null} cursor
 * @param {Float32Array} hold The highest level of each column.
 */
export function drawScope(picture, view, cursor, hold) {
  const bins = `bins of ${scaled(picture.finest.frames[0]?.binHz ?? NaN, "Hz")}`;
  setText(byId("span"), phrase(duration(view.time.span), scaled(view.hz.span, "Hz"), bins));
  labelTimes(view);
  drawTrace(picture, view, view.time.valueAt(cursor && cursor.y >= 0 ? cursor.y : 0.5), hold);
  drawReadout(picture, view, cursor);
}
