// The boxes of a recording: the signals that the survey finds, and the file's annotations with the
// changes that are still to be saved.
import { readEvent } from "../records.js";
import { Errand, post, recordsOf, Refusal, say, sayFault } from "../requests.js";
import { Signal } from "../signals.js";

/** @typedef {import("./recording.js").Region} Region */

/**
 * @typedef {object} Facts
 * @property {string} label
 * @property {string} family
 * @property {number} snr
 * @property {"found" | "saved" | "unsaved"} state
 * @property {number} [confidence] Of the survey's name.
 * @property {number | null} [channel] Without one, it is on all.
 * @property {number} [index] Among the file's annotations.
 * @property {boolean} [isMoved] Since it was read.
 * @typedef {Region & Facts} Mark
 */

const SURE = { confidence: 0.8, snr: 10 }; // of a name that is fit to train on
const MOST_FOUND = 20000;
const SEARCHED = 200; // of the latest, for one that an event goes on with

/** @param {Region} a @param {Region} b The area that they share, over the area of both. */
export function likeness(a, b) {
  const area = (/** @type {Region} */ r) =>
    Math.max(r.end - r.time, 0) * Math.max(r.high - r.low, 0);
  const [time, end] = [Math.max(a.time, b.time), Math.min(a.end, b.end)];
  const shared = area({ time, end, low: Math.max(a.low, b.low), high: Math.min(a.high, b.high) });
  return shared / (area(a) + area(b) - shared);
}

/** @param {Record<string, unknown>} record @param {number} rate */
export function readFound(record, rate) {
  const [event, time] = [readEvent(record), Number(record.sample) / rate];
  return { ...event, time, end: time + event.end - event.time };
}

/** @param {ReturnType<typeof readFound>} event @returns {Region} */
export const regionOf = ({ time, end, offset, width }) => ({
  time,
  end,
  low: offset - width / 2,
  high: offset + width / 2,
});

export class Marks {
  /** @type {Mark[]} */
  labelled = [];
  /** @type {{signal: Signal, mark: Mark}[]} */
  #found = [];
  /** @type {number[]} */
  #removed = [];
  /** @type {Mark[] | null} */
  #all = null;
  #file = { path: "", version: "" };
  #mayReplace = false;
  #survey = new Errand();
  /** How far it has got, in seconds; or NaN while it is not running. */
  surveyed = NaN;
  #recording;
  #changed;

  /** @param {import("./recording.js").Recording} recording @param {() => void} changed */
  constructor(recording, changed) {
    this.#recording = recording;
    this.#changed = () => {
      this.#all = null;
      changed();
    };
  }

  get unsaved() {
    return this.#removed.length + this.labelled.filter((mark) => mark.state === "unsaved").length;
  }

  /** The strongest first. A label takes the place of the signal that it is on. */
  get all() {
    if (this.#all) return this.#all;
    const { channel } = this.#recording;
    const labelled = this.labelled
      .filter((mark) => (mark.channel ?? channel) === channel)
      .sort((a, b) => a.time - b.time);
    const found = [];
    let first = 0;
    for (const { mark } of this.#found) {
      while (labelled[first]?.end < mark.time) first++;
      const same = labelled.slice(first, first + SEARCHED).find((l) => likeness(l, mark) > 0.7);
      if (same) Object.assign(same, { snr: mark.snr, family: same.family || mark.family });
      else found.push(mark);
    }
    const strength = (/** @type {Mark} */ mark) => (isNaN(mark.snr) ? -1e3 : mark.snr);
    return (this.#all = [...labelled, ...found].sort((a, b) => strength(b) - strength(a)));
  }

  /** @param {ReturnType<typeof readFound>} event */
  #add(event) {
    const goesOn = (/** @type {Signal} */ s) =>
      s.goesOnIn(event) &&
      Math.abs(s.hz - event.offset) < Math.max(s.event.width, event.width) / 2 &&
      event.time > s.end - 0.05 * (event.end - event.time);
    let entry = this.#found.slice(-SEARCHED).find(({ signal }) => goesOn(signal));
    if (entry) entry.signal.add(event, event.offset);
    else {
      const mark = /** @type {Mark} */ ({ ...regionOf(event), state: "found" });
      this.#found.push((entry = { signal: new Signal(event, event.offset), mark }));
    }
    const { label, family, snr, confidence } = entry.signal.event;
    const { low, high } = regionOf(entry.signal.event);
    Object.assign(entry.mark, { label, family, snr, confidence, low, high, end: entry.signal.end });
    this.surveyed = event.time;
  }

  survey() {
    const recording = this.#recording;
    [this.#found, this.surveyed] = [[], 0];
    this.#changed();
    this.#survey.start(async (signal) => {
      try {
        const answer = await post("signals", recording.part(recording.whole), signal);
        for await (const records of recordsOf(answer)) {
          for (const record of records) this.#add(readFound(record, recording.rate));
          this.#changed();
          if (this.#found.length < MOST_FOUND) continue;
          say(`The survey has stopped at ${MOST_FOUND} signals.`);
          this.surveyed = NaN;
          return this.#survey.cancel();
        }
      } finally {
        if (!signal.aborted) this.surveyed = NaN;
        this.#changed();
      }
    });
  }

  /** @param {Response} answer */
  async #take(answer) {
    const { annotations, ...file } = await answer.json();
    const { whole } = this.#recording;
    [this.#file, this.#removed] = [file, []];
    this.labelled = annotations.map((/** @type {Record<string, any>} */ note) => ({
      time: note.time_s,
      end: note.duration_s === null ? whole.end : note.time_s + note.duration_s,
      low: note.offset_hz === null ? whole.low : note.offset_hz - note.bandwidth_hz / 2,
      high: note.offset_hz === null ? whole.high : note.offset_hz + note.bandwidth_hz / 2,
      label: note.label ?? note.comment ?? "",
      family: "",
      snr: NaN,
      state: "saved",
      index: note.index,
      channel: note.channel,
    }));
    this.#changed();
  }

  async load() {
    await this.#take(await post("labels", {}));
  }

  /**
   * @param {Region | null} region Or null for that of the mark.
   * @param {Mark | null} mark
   * @param {string} label
   * @returns {Mark}
   */
  label(region, mark, label) {
    const own = mark && mark.state !== "found" ? mark : null;
    const fresh = { family: "", snr: NaN, channel: this.#recording.channel, ...mark };
    const changed = Object.assign(own ?? fresh, region && { ...region, isMoved: true }, {
      label,
      state: "unsaved",
    });
    if (!own) this.labelled.push(/** @type {Mark} */ (changed));
    this.#changed();
    return /** @type {Mark} */ (changed);
  }

  /** Those of the survey's names that it is sure of. */
  get sure() {
    return this.all.filter(
      ({ state, label, snr, confidence = 0 }) =>
        state === "found" &&
        !["unknown", "noise"].includes(label) &&
        snr >= SURE.snr &&
        confidence >= SURE.confidence,
    );
  }

  keepFound() {
    for (const mark of this.sure) this.label(null, mark, mark.label);
  }

  /** @param {Mark} mark */
  remove(mark) {
    if (mark.index !== undefined) this.#removed.push(mark.index);
    this.labelled = this.labelled.filter((other) => other !== mark);
    this.#found = this.#found.filter((entry) => entry.mark !== mark);
    this.#changed();
  }

  /** A file that was there before is changed only once the user has agreed. */
  async save() {
    const { path, version } = this.#file;
    const question = `Change the labels in ${path}? Everything else in it is kept.`;
    if (version && !this.#mayReplace && !confirm(question)) return;
    const changes = [
      ...this.#removed.map((index) => ({ index, label: null })),
      ...this.labelled
        .filter(({ state }) => state === "unsaved")
        .map(({ index, label, channel, isMoved, time, end, low, high }) => {
          if (index !== undefined && !isMoved) return { index, label };
          const [time_s, offset_hz, bandwidth_hz] = [
            Math.max(time, 0),
            (low + high) / 2,
            high - low,
          ];
          return {
            index,
            label,
            channel,
            time_s,
            duration_s: end - time_s,
            offset_hz,
            bandwidth_hz,
          };
        }),
    ];
    try {
      await this.#take(await post("save-labels", { version, changes, overwrite: true }));
      this.#mayReplace = true;
      say(`The labels are saved in ${this.#file.path}.`, "good");
    } catch (error) {
      sayFault(error);
      if (error instanceof Refusal) await this.#rebase().catch(sayFault);
      else say("The viewer did not answer, so the labels are not saved.", "bad");
    }
  }

  /** Takes the file as another program has left it, and puts the unsaved labels on that. */
  async #rebase() {
    const [unsaved, { version }] = [this.labelled.filter((m) => m.state === "unsaved"), this.#file];
    const answer = await post("labels", {});
    if ((await answer.clone().json()).version === version) return;
    await this.#take(answer);
    for (const { index, ...mark } of unsaved) {
      const same = index === undefined ? null : this.labelled.find((l) => likeness(l, mark) > 0.99);
      this.label(same ? null : mark, same ?? null, mark.label);
    }
    this.#mayReplace = false;
    say("Another program changed the labels. They have been read again; check, and save.", "bad");
  }
}
