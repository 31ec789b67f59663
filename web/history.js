// The latest frames, and the highest level that each bin has had.

/** @typedef {import("./records.js").Frame} Frame */

const MOST_FRAMES = 1000;

/** @param {Frame} a @param {Frame} b */
export const isSameBand = (a, b) =>
  a.first === b.first && a.binHz === b.binHz && a.codes.length === b.codes.length;

/** @param {Pick<Frame, "floorDb" | "stepDb" | "codes">} frame @param {number} bin */
export const levelOf = (frame, bin) => frame.floorDb + frame.stepDb * frame.codes[bin];

/**
 * How many frames start no later than `time`.
 * @param {Frame[]} frames
 * @param {number} time
 */
export function countUntil(frames, time) {
  let [low, high] = [0, frames.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (frames[middle].time <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class History {
  /**
   * Oldest first.
   * @type {Frame[]}
   */
  frames = [];
  /** In dBFS, for the bins of the latest frame. */
  hold = new Float32Array();

  get latest() {
    return this.frames.at(-1);
  }

  /** @param {Frame} frame */
  add(frame) {
    const isRetuned = !this.latest || !isSameBand(frame, this.latest);
    if (this.frames.push(frame) > MOST_FRAMES) this.frames.shift();
    if (isRetuned) this.resetHold();
    const hold = this.hold;
    for (let i = 0; i < hold.length; i++) hold[i] = Math.max(hold[i], levelOf(frame, i));
  }

  resetHold() {
    const frame = this.latest;
    if (frame) this.hold = Float32Array.from(frame.codes, (_, bin) => levelOf(frame, bin));
  }

  /**
   * The frame of that time, or the nearest before it.
   * @param {number} time
   */
  at(time) {
    return this.frames.at(Math.max(countUntil(this.frames, time) - 1, 0));
  }

  copy() {
    const copy = new History();
    copy.frames = this.frames.slice();
    copy.hold = this.hold.slice();
    return copy;
  }
}
