// The colour bar, and the levels at its ends.
import { RAMP } from "./colours.js";
import { canvasById, inputById, showValue } from "./dom.js";
import { clamp } from "./format.js";

const END_NAMES = /** @type {const} */ (["low", "high"]);

export class ColourRange {
  low = -100;
  high = 0;
  isAuto = true;

  /** @param {() => void} changed */
  constructor(changed) {
    const bar = new ImageData(new Uint8ClampedArray(RAMP.buffer), RAMP.length);
    canvasById("colour-bar").getContext("2d")?.putImageData(bar, 0, 0);
    for (const end of END_NAMES) {
      inputById(end).addEventListener("blur", changed);
      inputById(end).addEventListener("input", () => {
        this.#set(end, inputById(end).valueAsNumber);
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
    for (const end of END_NAMES) showValue(end, `${this[end]}`);
  }
}
