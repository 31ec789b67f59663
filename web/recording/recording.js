// What is known of the recording, and how a part of it is named in a request. The page counts time
// in samples over the rate, as --skip does, and frequency from the centre.
import { byId, inputById, makeOption, setText } from "../dom.js";
import { clamp, duration, frequency, phrase, scaled } from "../format.js";

/** @typedef {{time: number, end: number, low: number, high: number}} Region */

export class Recording {
  /** The offset of the channel's own centre, which its first spectrum tells. */
  middle = 0;
  /** Whether spectra with different centres have been seen. */
  isRetuned = false;

  /** @param {Record<string, any>} info As `iqflow info` gives it. */
  constructor(info) {
    /** @type {string} */
    this.name = info.input;
    /** @type {number} */
    this.rate = info.rate_hz;
    /** @type {number} */
    this.duration = info.duration_s;
    /** @type {number} */
    this.centre = info.freq_hz ?? NaN;
    this.isComplex = info.format.startsWith("c");
    this.width = this.rate / (this.isComplex ? 1 : 2);
    const numbers = Array.from({ length: info.channels }, (_, i) => [`${i}`, `Channel ${i}`]);
    byId("channel").replaceChildren(...numbers.map(makeOption));
    byId("channel").hidden = numbers.length < 2;
    setText(byId("input-name"), this.name);
    const centre = frequency(this.centre, 1).replace(/\.?0+ (?=[kMG])/, " ");
    const facts = [centre, scaled(this.rate, "S/s"), duration(this.duration), info.utc ?? ""];
    setText(byId("input-facts"), phrase(...facts));
    document.title = `${this.name.split("/").at(-1)} · iqflow`;
  }

  /** What must be added to an offset to get its true frequency, or NaN. */
  get origin() {
    return this.isRetuned ? NaN : this.isComplex ? this.centre : this.centre || 0;
  }

  get channel() {
    return Number(inputById("channel").value);
  }

  /** @returns {Region} */
  get whole() {
    const low = this.middle - (this.isComplex ? this.rate / 2 : 0);
    return { time: 0, end: this.duration, low, high: low + this.width };
  }

  /** @param {Region} region */
  part({ time, end, low, high }) {
    const first = clamp(time, 0, this.duration);
    return {
      channel: this.channel,
      time_s: first,
      duration_s: Math.max(end - first, 0),
      offset_hz: (low + high) / 2 - this.middle,
      bandwidth_hz: high - low,
    };
  }
}
