// The frequencies in view, and which bins fall on each column of pixels.
import { clamp } from "./format.js";
import { isSameBand } from "./history.js";

/** @typedef {import("./records.js").Frame} Frame */

const FEWEST_BINS = 16;

export class Viewport {
  low = 0;
  span = 1;
  /** @type {Frame | null} */
  #band = null;

  get high() {
    return this.low + this.span;
  }

  /**
   * At a retune, a zoom is kept if its middle is still in the band.
   * @param {Frame} frame
   */
  follow(frame) {
    const old = this.#band;
    if (old && isSameBand(old, frame)) return;
    const wasZoomed = old && this.span < old.codes.length * old.binHz;
    const middle = this.low + this.span / 2;
    const bin = (middle - frame.first) / frame.binHz;
    this.#band = frame;
    if (wasZoomed && bin >= 0 && bin < frame.codes.length) this.show(middle, this.span);
    else this.showAll();
  }

  /**
   * Puts `hz` at the share `at` of the width, as far as the band allows.
   * @param {number} hz
   * @param {number} span
   */
  show(hz, span, at = 0.5) {
    if (!this.#band || isNaN(hz + span + at)) return;
    const { first, binHz, codes } = this.#band;
    const [edge, whole] = [first - binHz / 2, codes.length * binHz];
    this.span = clamp(span, FEWEST_BINS * binHz, whole);
    this.low = clamp(hz - at * this.span, edge, edge + whole - this.span);
  }

  showAll() {
    this.show(0, Infinity);
  }

  /** @param {number} factor Above 1 zooms in. */
  zoom(factor, at = 0.5) {
    this.show(this.low + at * this.span, this.span / factor, at);
  }

  /** @param {number} share Of the width, towards higher frequencies. */
  pan(share) {
    this.show(this.low + share * this.span, this.span, 0);
  }

  /** @param {number} hz */
  shareOf(hz) {
    return (hz - this.low) / this.span;
  }

  /**
   * The strongest bin under each column, or -1 outside the frame's band. Every bin in
   * view belongs to a column, so no tone is lost between two.
   * @param {Frame} frame
   * @param {ArrayLike<number>} values One for each of its bins.
   * @param {Int32Array} peaks Gets the result, and has a place for each column.
   */
  reduce(frame, values, peaks) {
    const start = (this.low - frame.first) / frame.binHz + 0.5;
    const step = this.span / frame.binHz / peaks.length;
    for (let x = 0; x < peaks.length; x++) {
      const left = start + x * step;
      const first = step < 1 ? Math.floor(left + step / 2) : Math.round(left);
      const end = Math.min(
        step < 1 ? first + 1 : Math.round(start + (x + 1) * step),
        values.length,
      );
      let best = Math.max(first, 0);
      for (let bin = best + 1; bin < end; bin++) if (values[bin] > values[best]) best = bin;
      peaks[x] = best < end ? best : -1;
    }
    return peaks;
  }
}
