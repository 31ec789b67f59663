// The times and frequencies in view. They are kept in the address, so that it can be bookmarked.
import { clamp } from "../format.js";
import { Interval } from "../interval.js";
import { Viewport } from "../viewport.js";

/** @typedef {import("./recording.js").Region} Region */

const FEWEST_SAMPLES = 64;
const FEWEST_CYCLES = 16; // of the narrowest band, in the whole recording

export class View {
  time = new Interval();
  hz = new Viewport();

  /** @param {import("./recording.js").Recording} recording */
  fit({ whole, rate, duration, width }) {
    this.time.limit(0, duration, FEWEST_SAMPLES / rate);
    this.hz.limit(whole.low, width, FEWEST_CYCLES / duration);
    this.recall();
  }

  get isWhole() {
    return this.time.isWhole && this.hz.isWhole;
  }

  /** @returns {Region} */
  get region() {
    return { time: this.time.low, end: this.time.high, low: this.hz.low, high: this.hz.high };
  }

  /** @param {Region} region @param {number} times Its size. */
  show({ time, end, low, high }, times = 1) {
    this.time.show((time + end) / 2, times * (end - time));
    this.hz.show((low + high) / 2, times * (high - low));
  }

  showAll() {
    this.time.showAll();
    this.hz.showAll();
  }

  recall() {
    const [time, end, low, high] = location.hash.slice(1).split(",").map(parseFloat);
    this.showAll();
    this.show({ time, end, low, high });
  }

  remember() {
    const numbers = Object.values(this.region).map((value) => Number(value.toPrecision(13)));
    history.replaceState(null, "", location.search + (this.isWhole ? "" : `#${numbers}`));
  }

  /**
   * In pixels of a plot, and cut off just outside it.
   * @param {Region} region
   * @param {HTMLElement} plot
   */
  rectangle({ time, end, low, high }, { clientWidth, clientHeight }) {
    const cut = (/** @type {number} */ share) => clamp(share, -0.02, 1.02);
    const [left, right] = [low, high].map((hz) => cut(this.hz.shareOf(hz)) * clientWidth);
    const [top, bottom] = [time, end].map((s) => cut(this.time.shareOf(s)) * clientHeight);
    return { left, top, width: right - left, height: bottom - top };
  }

  /** @param {Region} region */
  overlaps({ time, end, low, high }) {
    return (
      end >= this.time.low && time <= this.time.high && high >= this.hz.low && low <= this.hz.high
    );
  }
}
