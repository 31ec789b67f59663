// Draws the latest frame and the max hold, and labels the axes of level and frequency.
import { GRID, HOLD, TRACE } from "./colours.js";
import { byId, canvasById, prepare, setText } from "./dom.js";
import { decimalsFor, fixed, frequencyUnit } from "./format.js";
import { levelOf } from "./history.js";
import { labelAxis, multiples, roundStep } from "./ticks.js";

/** @typedef {Omit<import("./records.js").Frame, "time" | "end" | "epoch" | "segment">} Frame */
/** @typedef {import("./viewport.js").Viewport} Viewport */

const DIGIT_PX = 6.5;
const TICKS_APART_PX = 50;

/**
 * Returns where the grid's lines go.
 * @param {Frame} frame
 * @param {Viewport} view
 * @param {number} origin
 */
function labelFrequencies(frame, view, origin) {
  const [low, high] = [origin + view.low, origin + view.high];
  const axis = byId("frequency-axis");
  const width = Math.max(axis.clientWidth, 100);
  const unit = frequencyUnit(Math.max(-low, high));
  const write = (/** @type {number} */ hz, /** @type {number} */ step) =>
    fixed(hz / unit.size, decimalsFor(step / unit.size));
  const widthOf = (/** @type {number} */ step) => DIGIT_PX * write(high, step).length;
  let step = roundStep((view.span * TICKS_APART_PX) / width);
  if ((step / view.span) * width < widthOf(step) + 2 * DIGIT_PX) step = roundStep(1.5 * step);
  const labelPx = widthOf(step);
  const ticks = multiples(low, high, step).map((hz) => ({
    at: view.shareOf(hz - origin),
    text: write(hz, step),
  }));
  labelAxis(
    axis,
    ticks.filter(({ at }) => Math.min(at, 1 - at) * width > labelPx / 2 - 6),
  );
  setText(byId("frequency-unit"), isNaN(frame.centre) ? `Δ ${unit.name}` : unit.name);
  return ticks;
}

/**
 * Returns where the grid's lines go.
 * @param {number} low
 * @param {number} high
 */
function labelLevels(low, high) {
  const axis = byId("level-axis");
  const step = roundStep(((high - low) * 20) / Math.max(axis.clientHeight, 40));
  const ticks = multiples(low + step / 4, high, step).map((level) => ({
    at: (high - level) / (high - low),
    text: fixed(level, decimalsFor(step)),
  }));
  labelAxis(axis, ticks);
  return ticks;
}

/**
 * @param {Frame} frame
 * @param {Float32Array | null} hold
 * @param {Viewport} view
 * @param {import("./levels.js").Range} range
 * @param {number} origin What the axis adds to the view's frequencies.
 */
export function drawSpectrum(frame, hold, view, range, origin = 0) {
  const { pen, width, height, ratio } = prepare(canvasById("spectrum"));
  const [low, high] = [range.low - 5, range.high + 6];
  const yOf = (/** @type {number} */ level) => ((high - level) / (high - low)) * height;
  pen.fillStyle = GRID;
  for (const { at } of labelFrequencies(frame, view, origin))
    pen.fillRect(Math.round(at * width), 0, 1, height);
  for (const { at } of labelLevels(low, high)) pen.fillRect(0, Math.round(at * height), width, 1);

  /**
   * Has a corner at the strongest bin of each column.
   * @param {ArrayLike<number>} values
   * @param {(bin: number) => number} level
   */
  function trace(values, level) {
    const bins = [...new Set(view.reduce(frame, values, new Int32Array(width)))].filter(
      (b) => b >= 0,
    );
    const path = new Path2D();
    path.moveTo(-2 * ratio, yOf(level(bins[0])));
    for (const bin of bins)
      path.lineTo(view.shareOf(frame.first + bin * frame.binHz) * width, yOf(level(bin)));
    path.lineTo(width + 2 * ratio, yOf(level(bins[bins.length - 1])));
    return path;
  }

  pen.lineWidth = ratio;
  pen.lineJoin = "round";
  if (hold) {
    pen.strokeStyle = HOLD;
    pen.stroke(trace(hold, (bin) => hold[bin]));
  }
  const live = trace(frame.codes, (bin) => levelOf(frame, bin));
  pen.strokeStyle = TRACE;
  pen.stroke(live);
  live.lineTo(width + 2 * ratio, height);
  live.lineTo(-2 * ratio, height);
  pen.fillStyle = `${TRACE}26`;
  pen.fill(live);
}
