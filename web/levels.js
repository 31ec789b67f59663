// The levels that the plots span.
import { levelOf } from "./history.js";

/** @typedef {import("./records.js").Frame} Frame */
/** @typedef {{low: number, high: number}} Range */
/** @typedef {Range & {dips: number}} Fit */

const FRAMES_JUDGED = 50;
const LEAST_SPAN_DB = 25;
const SLACK_DB = 3;
const BINS_A_COLUMN = 4;

/** @type {WeakMap<Frame, Fit>} */
const measured = new WeakMap();

/**
 * How far the noise of single bins dips: deep in one transform, hardly at all in a long mean.
 * @param {Frame} frame
 */
function measureDips(frame) {
  const codes = frame.codes.slice().sort();
  return frame.stepDb * (codes[codes.length >> 2] - codes[codes.length >> 5]);
}

/**
 * A frame's peak, and its noise as it is drawn: the lower quartile of the highest of each few bins.
 * @param {Frame} frame
 */
function measure(frame) {
  let range = measured.get(frame);
  if (!range) {
    const codes = new Uint8Array(Math.ceil(frame.codes.length / BINS_A_COLUMN));
    frame.codes.forEach((code, bin) => {
      const column = Math.floor(bin / BINS_A_COLUMN);
      codes[column] = Math.max(codes[column], code);
    });
    const sorted = { ...frame, codes: codes.sort() };
    range = {
      low: levelOf(sorted, codes.length >> 2),
      high: levelOf(sorted, codes.length - 1),
      dips: measureDips(frame),
    };
    measured.set(frame, range);
  }
  return range;
}

/**
 * From just under the noise to the recent peak. An end stays put while it is nearly right.
 * @param {Frame[]} frames At least one.
 * @param {Fit | null} before
 */
export function fitLevels(frames, before) {
  const recent = frames.slice(-FRAMES_JUDGED).map(measure);
  const median = (/** @type {keyof Fit} */ key) =>
    recent.map((fit) => fit[key]).sort((a, b) => a - b)[recent.length >> 1];
  const low = median("low") - 3;
  const high = Math.max(low + LEAST_SPAN_DB, ...recent.map((range) => range.high));
  const settle = (/** @type {number} */ level, old = NaN) =>
    Math.abs(level - old) < SLACK_DB ? old : Math.round(level);
  return {
    low: settle(low, before?.low),
    high: settle(high, before?.high),
    dips: settle(median("dips"), before?.dips),
  };
}
