// Draws a row for each frame, the newest on top, with its times and the breaks between them.
import { RAMP } from "./colours.js";
import { byId, canvasById, fill, make, place, prepare } from "./dom.js";
import { clamp, clock } from "./format.js";
import { countUntil } from "./history.js";
import { clockStep, labelAxis } from "./ticks.js";

/** @typedef {import("./records.js").Frame} Frame */

const ROW_PX = 2;
const TALLEST_ROW_PX = 24;
const LABELS_APART_PX = 44;

/**
 * Whether time is missing between two frames.
 * @param {Frame} a
 * @param {Frame} b
 */
const isBroken = (a, b) => a.segment !== b.segment || b.time - a.end > (a.end - a.time) / 2;

/** Where the frames that fit lie, in CSS pixels from the top. */
export class Rows {
  /**
   * A file's few glimpses are stretched to fill the plot.
   * @param {Frame[]} frames
   * @param {boolean} isLive
   */
  constructor(frames, isLive) {
    this.height = Math.max(byId("waterfall").clientHeight, 1);
    const stretched = clamp(this.height / frames.length, ROW_PX, TALLEST_ROW_PX);
    this.rowPx = isLive ? Math.round(ROW_PX * devicePixelRatio) / devicePixelRatio : stretched;
    /** Oldest first. */
    this.frames = frames.slice(-Math.ceil(this.height / this.rowPx));
    /** The frames that have time missing before them. */
    this.breaks = this.frames.flatMap((f, i, all) => (i > 0 && isBroken(all[i - 1], f) ? [i] : []));
    this.areGlimpses = this.breaks.length > Math.max(this.frames.length / 10, 3);
  }

  /**
   * The lower edge of a frame's row, which is its start.
   * @param {number} index
   */
  yOfFrame(index) {
    return (this.frames.length - index) * this.rowPx;
  }

  /**
   * A time that no frame covers lies on the edge between two rows.
   * @param {number} time
   */
  yOf(time) {
    const index = countUntil(this.frames, time) - 1;
    if (index < 0) return this.yOfFrame(0);
    const frame = this.frames[index];
    const end = Math.min(frame.end, this.frames[index + 1]?.time ?? Infinity);
    return this.yOfFrame(index + (Math.min((time - frame.time) / (end - frame.time), 1) || 0));
  }

  /** @param {number} y @returns {Frame | undefined} */
  frameAt(y) {
    return this.frames[this.frames.length - 1 - Math.floor(y / this.rowPx)];
  }
}

/**
 * Labels the rows at which the clock passes a round time.
 * @param {Rows} rows
 */
function labelTimes(rows) {
  const { frames } = rows;
  const steps = frames.slice(1).map((frame, i) => frame.time - frames[i].time);
  const usual = steps.sort((a, b) => a - b)[steps.length >> 1] ?? 0;
  const step = rows.areGlimpses ? 1 : clockStep((usual * LABELS_APART_PX) / rows.rowPx);
  const leastPx = rows.areGlimpses ? LABELS_APART_PX : LABELS_APART_PX / 2;
  const turn = (/** @type {Frame} */ frame) => Math.floor((frame.time + (frame.epoch || 0)) / step);
  const ticks = [];
  for (let i = frames.length - 1, above = -Infinity; i > 0; i--) {
    const y = rows.yOfFrame(i);
    if (turn(frames[i]) === turn(frames[i - 1]) || y - above < leastPx) continue;
    if (y < 6 || y > rows.height - 6) continue;
    ticks.push({ at: y / rows.height, text: clock(frames[i].time, frames[i].epoch) });
    above = y;
  }
  labelAxis(byId("time-axis"), ticks);
}

/** @param {Rows} rows */
function markBreaks(rows) {
  byId("breaks").classList.toggle("glimpses", rows.areGlimpses);
  fill(
    byId("breaks"),
    rows.breaks,
    () => make("div"),
    (mark, i) => place(mark, { top: rows.yOfFrame(i) }),
  );
}

/** The rows at one pixel each, before they are stretched. */
const strip = document.createElement("canvas");

/**
 * Each frame's pixels, for as long as the view and the colours stay.
 * @type {{key: string, lines: WeakMap<Frame, Uint32Array>}}
 */
let painted = { key: "", lines: new WeakMap() };

/**
 * @param {Rows} rows
 * @param {import("./viewport.js").Viewport} view
 * @param {import("./levels.js").Range} range
 */
export function drawWaterfall(rows, view, { low, high }) {
  const { pen, width, ratio } = prepare(canvasById("waterfall"));
  const key = [width, view.low, view.span, low, high].join();
  if (key !== painted.key) painted = { key, lines: new WeakMap() };
  const peaks = new Int32Array(width);

  /** @param {Frame} frame */
  function paint(frame) {
    const colours = RAMP.map((_, code) => {
      const share = (frame.floorDb + frame.stepDb * code - low) / (high - low);
      return RAMP[Math.round(255 * clamp(share, 0, 1))];
    });
    const line = new Uint32Array(width);
    view.reduce(frame, frame.codes, peaks);
    for (let x = 0; x < width; x++) if (peaks[x] >= 0) line[x] = colours[frame.codes[peaks[x]]];
    painted.lines.set(frame, line);
    return line;
  }

  const count = rows.frames.length;
  const image = new ImageData(width, count);
  const pixels = new Uint32Array(image.data.buffer);
  rows.frames.forEach((frame, i) =>
    pixels.set(painted.lines.get(frame) ?? paint(frame), (count - 1 - i) * width),
  );
  if (strip.width !== width || strip.height !== count)
    Object.assign(strip, { width, height: count });
  strip.getContext("2d")?.putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(strip, 0, 0, width, Math.round(count * rows.rowPx * ratio));
  labelTimes(rows);
  markBreaks(rows);
}
