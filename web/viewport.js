// The frequencies in view, and which bins fall on each column of pixels.
import { isSameBand } from "./history.js";
import { Interval } from "./interval.js";

/** @typedef {import("./records.js").Frame} Frame */

const FEWEST_BINS = 16;

export class Viewport extends Interval {
  /** @type {Frame | null} */
  #band = null;

  /**
   * At a retune, a zoom is kept if its middle is still in the band.
   * @param {Frame} frame
   */
  follow(frame) {
    if (this.#band && isSameBand(this.#band, frame)) return;
    const [{ first, binHz, codes }, wasZoomed] = [frame, this.#band && !this.isWhole];
    this.#band = frame;
    this.limit(first - binHz / 2, codes.length * binHz, FEWEST_BINS * binHz);
    if (wasZoomed && this.within(this.middle) === this.middle) this.show(this.middle, this.span);
    else this.showAll();
  }

  /**
   * The strongest bin under each column, or -1 outside the frame's band. Every bin in
   * view belongs to a column, so no tone is lost between two.
   * @param {{first: number, binHz: number}} frame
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
