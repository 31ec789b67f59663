// The colour bar, and the levels at its ends.
import { RAMP } from "./colours.js";
import { byId, canvasById } from "./dom.js";
import { clamp } from "./format.js";

const END_NAMES = /** @type {const} */ (["low", "high"]);

/** @param {string} end */
const field = (end) => /** @type {HTMLInputElement} */ (byId(end));

export class ColourRange {
  low = -100;
  high = 0;
  isAuto = true;

  /** @param {() => void} changed */
  constructor(changed) {
    const bar = new ImageData(new Uint8ClampedArray(RAMP.buffer), RAMP.length);
    canvasById("colour-bar").getContext("2d")?.putImageData(bar, 0, 0);
    for (const end of END_NAMES) {
      field(end).addEventListener("blur", changed);
      field(end).addEventListener("input", () => {
        this.#set(end, field(end).valueAsNumber);
        changed();
      });
    }
  }

  /**
   * A level that would pass the other end, as one half typed can, is ignored.
   * @param {"low" | "high"} end
   * @param {number} level
   */
  #set(end, level) {
    this.isAuto = false;
    const wanted = { low: this.low, high: this.high, [end]: clamp(level, -300, 100) };
    if (wanted.low < wanted.high) this[end] = wanted[end];
  }

  /** @param {import("./levels.js").Range} fitted */
  show(fitted) {
    if (this.isAuto) [this.low, this.high] = [fitted.low, fitted.high];
    for (const end of END_NAMES)
      if (document.activeElement !== field(end)) field(end).value = `${this[end]}`;
  }
}
