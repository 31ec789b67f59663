// The spectra of one region, as they come, and their levels on the pixels of a view.
import { clamp } from "../format.js";
import { countUntil } from "../history.js";
import { readFrame } from "../records.js";
import { commandOf, post, recordsOf } from "../requests.js";

/** @typedef {import("../records.js").Frame} Frame */
/** @typedef {import("./recording.js").Region} Region */
/** @typedef {import("./view.js").View} View */

/** Of a real tone, a ddc keeps one side. */
const OTHER_SIDE_DB = 3.01;

/**
 * A frame's level at each column: that of its strongest bin, or between two bins that are wider.
 * @param {Frame} frame
 * @param {View["hz"]} view
 * @param {Int32Array} peaks Is spoilt.
 * @param {Float32Array} levels
 */
function readAcross(frame, view, peaks, levels) {
  const { codes, floorDb, stepDb, first, binHz } = frame;
  const [step, last] = [view.span / binHz / levels.length, codes.length - 1];
  if (step < 0.5) {
    for (
      let x = 0, at = (view.low - first) / binHz + step / 2;
      x < levels.length;
      x++, at += step
    ) {
      const bin = clamp(Math.floor(at), 0, last - 1);
      const code = codes[bin] + (codes[bin + 1] - codes[bin]) * clamp(at - bin, 0, 1);
      levels[x] = at < -1 || at > last + 1 ? -Infinity : floorDb + stepDb * code;
    }
    return;
  }
  view.reduce(frame, codes, peaks);
  for (let x = 0; x < levels.length; x++)
    levels[x] = peaks[x] < 0 ? -Infinity : floorDb + stepDb * codes[peaks[x]];
}

export class Layer {
  /** @type {Frame[]} */
  frames = [];
  isComplete = false;
  command = "";

  /** @param {import("./recording.js").Recording} recording @param {Region} region */
  constructor(recording, region) {
    this.recording = recording;
    this.region = region;
  }

  get progress() {
    const { time, end } = this.region;
    return this.isComplete ? 1 : ((this.frames.at(-1)?.end ?? time) - time) / (end - time);
  }

  /**
   * A row is moved from the start of its transforms to their middle.
   * @param {Record<string, unknown>} record
   */
  #read(record) {
    const frame = readFrame(record);
    const [step, window] = [frame.end - frame.time, 1 / frame.binHz];
    const time = Number(record.sample) / this.recording.rate;
    const shift = (window - Math.min(step, window / 2)) / 2;
    const isCut = !this.recording.isComplex && frame.codes.length % 2 === 0;
    this.recording.isRetuned ||= Math.abs(frame.centre - this.recording.centre) > 0;
    return Object.assign(frame, {
      epoch: frame.epoch + frame.time - time,
      time: time + shift,
      end: time + shift + step,
      first: Number(record.first_bin_hz),
      floorDb: frame.floorDb + (isCut ? OTHER_SIDE_DB : 0),
    });
  }

  /** @param {object} settings @param {AbortSignal} signal @param {() => void} grown */
  async load(settings, signal, grown) {
    const answer = await post(
      "spectra",
      { ...this.recording.part(this.region), ...settings },
      signal,
    );
    this.command = commandOf(answer);
    for await (const records of recordsOf(answer)) {
      for (const record of records) this.frames.push(this.#read(record));
      grown();
    }
    this.isComplete = true;
  }

  /** @param {number} time @returns {Frame | undefined} */
  at(time) {
    return this.frames[Math.max(countUntil(this.frames, time) - 1, 0)];
  }

  /**
   * Each pixel that has no level yet gets the highest of all that it covers, so that no burst falls
   * between two.
   * @param {View} view
   * @param {Float32Array} levels Row by row, with -Infinity for none.
   * @param {number} width
   */
  paint(view, levels, width) {
    const [{ frames, region }, height] = [this, levels.length / width];
    const [peaks, own, row] = [
      new Int32Array(width),
      new Float32Array(width),
      new Float32Array(width),
    ];
    const left = Math.max(Math.round(view.hz.shareOf(region.low) * width), 0);
    const right = Math.min(Math.round(view.hz.shareOf(region.high) * width), width);
    const slack = 2 / this.recording.rate;
    let [held, heldEnd] = [0, 0];
    for (let y = 0; y < height; y++) {
      const [from, to] = [view.time.valueAt(y / height), view.time.valueAt((y + 1) / height)];
      const end = countUntil(frames, to);
      const first = Math.min(countUntil(frames, from), Math.max(end - 1, 0));
      if (!end || frames[end - 1].end + slack < from) continue;
      if (first !== held || end !== heldEnd) {
        row.fill(-Infinity);
        for (const frame of frames.slice(first, end)) {
          readAcross(frame, view.hz, peaks, own);
          for (let x = left; x < right; x++) if (own[x] > row[x]) row[x] = own[x];
        }
        [held, heldEnd] = [first, end];
      }
      for (let x = left, i = y * width + left; x < right; x++, i++)
        if (levels[i] === -Infinity) levels[i] = row[x];
    }
  }
}
