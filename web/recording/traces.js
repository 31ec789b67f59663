// What a selection holds: its spectrum, envelope and instantaneous frequency, and its name.
import { LIMIT, TRACE } from "../colours.js";
import { byId, canvasById, inputById, prepare, setText } from "../dom.js";
import { duration, fixed, percent, phrase, scaled } from "../format.js";
import { levelOf } from "../history.js";
import { commandOf, Errand, post, recordsOf, showCommand } from "../requests.js";
import { Layer } from "./layer.js";
import { likeness, readFound, regionOf } from "./marks.js";

/** @typedef {import("./recording.js").Region} Region */

const COLUMNS = 400;
const QUIET = 0.2; // of the strongest envelope, below which a frequency is mostly noise

/**
 * What each canvas shows. Its values are NaN for none, and `share` is the part of the selection's
 * length that they cover, or 0 if they are not along time.
 * @typedef {{values: Float32Array, range: number[], share: number}} Trace
 * @type {Map<string, Trace>}
 */
const shown = new Map();

/**
 * @param {string} id
 * @param {Float32Array} values
 * @param {number[]} range
 * @param {string} caption
 */
function plot(id, values, range, caption, share = 0) {
  shown.set(id, { values, range, share });
  setText(byId(`${id}-scale`), caption);
  drawTrace({ values, range, share }, id);
}

/**
 * Each column spans the values that fall on it. Lines divide time into the selection's periods.
 * @param {Trace} trace
 * @param {string} id
 */
function drawTrace({ values, range: [low, high], share }, id) {
  const { pen, width, height, ratio } = prepare(canvasById(id));
  const yOf = (/** @type {number} */ value) =>
    (0.95 - (0.9 * (value - low)) / (high - low)) * height;
  const columns = Math.min(width, values.length);
  const periodPx = width / (share * inputById("periods").valueAsNumber);
  pen.fillStyle = `${LIMIT}66`;
  for (let x = periodPx; x < width && periodPx > 3 * ratio; x += periodPx)
    pen.fillRect(x, 0, 1, height);
  Object.assign(pen, { strokeStyle: TRACE, lineWidth: ratio, lineJoin: "round" });
  pen.beginPath();
  for (let column = 0, isBroken = true; column < columns; column++) {
    const [first, end] = [column, column + 1].map((c) => Math.floor((c * values.length) / columns));
    let [least, most] = [Infinity, -Infinity];
    for (let i = first; i < end; i++) {
      if (values[i] < least) least = values[i];
      if (values[i] > most) most = values[i];
    }
    const x = ((column + 0.5) * width) / columns;
    if (isBroken) pen.moveTo(x, yOf(least));
    isBroken = least > most;
    if (!isBroken) for (const value of [least, most]) pen.lineTo(x, yOf(value));
  }
  pen.stroke();
}

/** @param {Float32Array} values The ends of all but the furthest hundredth. */
function spread(values) {
  const step = Math.ceil(values.length / 10007);
  const sorted = values.filter((value, i) => i % step === 0 && !isNaN(value)).sort();
  return [0.005, 0.995].map((share) => sorted[Math.floor(share * sorted.length)]);
}

/**
 * @param {Float32Array} parts
 * @param {boolean} isComplex
 * @param {number} rate
 * @param {number} seconds Of the whole selection.
 */
function plotSamples(parts, isComplex, rate, seconds) {
  const count = parts.length / (isComplex ? 2 : 1);
  const [envelope, hz] = [new Float32Array(count), new Float32Array(count).fill(NaN)];
  let most = 0;
  for (let i = 0; i < count; i++) {
    envelope[i] = isComplex
      ? Math.sqrt(parts[2 * i] ** 2 + parts[2 * i + 1] ** 2)
      : Math.abs(parts[i]);
    most = Math.max(most, envelope[i]);
  }
  for (let i = 1; i < count && isComplex; i++) {
    const [a, b, c, d] = [parts[2 * i - 2], parts[2 * i - 1], parts[2 * i], parts[2 * i + 1]];
    if (Math.min(envelope[i - 1], envelope[i]) > QUIET * most)
      hz[i] = (Math.atan2(a * d - b * c, a * c + b * d) * rate) / (2 * Math.PI);
  }
  const peak = `peak ${fixed(20 * Math.log10(most), 1, "dBFS")}`;
  plot(
    "envelope",
    envelope,
    [0, most],
    phrase(duration(count / rate), peak),
    count / rate / seconds,
  );
  const range = spread(hz);
  const caption = range.map((value) => scaled(value, "Hz")).join(" to ");
  plot(
    "instant",
    hz,
    range,
    isComplex ? caption : "select a narrower band",
    count / rate / seconds,
  );
}

export class Traces {
  #errand = new Errand();
  #recording;

  /** @param {import("./recording.js").Recording} recording */
  constructor(recording) {
    this.#recording = recording;
    const [redraw, enlarge] = [() => shown.forEach(drawTrace), byId("enlarge")];
    new ResizeObserver(redraw).observe(byId("envelope"));
    byId("periods").addEventListener("input", redraw);
    enlarge.addEventListener("click", () =>
      enlarge.setAttribute("aria-pressed", `${enlarge.getAttribute("aria-pressed") !== "true"}`),
    );
  }

  /** @param {Region} region @param {AbortSignal} signal */
  async #showSamples(region, signal) {
    const answer = await post("samples", this.#recording.part(region), signal);
    const command = commandOf(answer);
    const [, decim] =
      command.match(/ddc offset=\S+ decim=(\d+) cutoff=\S+ centred=true' -o \S+$/) ?? [];
    const parts = new Float32Array(await answer.arrayBuffer());
    plotSamples(
      parts,
      this.#recording.isComplex || !!decim,
      this.#recording.rate / Number(decim ?? 1),
      region.end - region.time,
    );
    return command;
  }

  /** @param {Region} region @param {AbortSignal} signal */
  async #showSpectrum(region, signal) {
    const layer = new Layer(this.#recording, region);
    await layer.load({ rows: 1, columns: COLUMNS, hold: "mean", sharpness: 0 }, signal, () => {});
    const [frame] = layer.frames;
    if (!frame) return layer.command;
    const [first, end] = [region.low, region.high].map((hz) =>
      Math.max(Math.round((hz - frame.first) / frame.binHz), 0),
    );
    const levels = Float32Array.from(frame.codes, (_, bin) => levelOf(frame, bin)).slice(
      first,
      end + 1,
    );
    const range = [Math.min(...levels), Math.max(...levels)];
    plot("shape", levels, range, `${fixed(range[0], 0)} to ${fixed(range[1], 0, "dBFS")}`);
    return layer.command;
  }

  /** @param {Region | null} region @param {boolean} isAsked Its command is then shown. */
  show(region, isAsked) {
    this.#errand.cancel();
    if (!region) return;
    for (const id of ["shape", "envelope", "instant"]) plot(id, new Float32Array(), [0, 1], "…");
    setText(byId("named"), "");
    this.#errand.start(async (signal) => {
      const samples = await this.#showSamples(region, signal);
      if (isAsked) showCommand(samples);
      const spectrum = await this.#showSpectrum(region, signal);
      byId("shape").onclick = () => showCommand(spectrum);
      byId("envelope").onclick = byId("instant").onclick = () => showCommand(samples);
    });
  }

  /**
   * Of the signals that the survey finds there, those that fill most of it decide.
   * @param {Region} region
   * @param {AbortSignal} signal
   */
  async name(region, signal) {
    setText(byId("named"), "…");
    const answer = await post("name", this.#recording.part(region), signal);
    showCommand(commandOf(answer));
    /** @type {Map<string, {weight: number, event: ReturnType<typeof readFound>}>} */
    const votes = new Map();
    for await (const records of recordsOf(answer))
      for (const event of records.map((record) => readFound(record, this.#recording.rate))) {
        const vote = votes.get(event.label) ?? { weight: 0, event };
        const weight = likeness(regionOf(event), region) * 10 ** (Math.min(event.snr, 20) / 10);
        votes.set(event.label, {
          weight: vote.weight + weight,
          event: weight > vote.weight ? event : vote.event,
        });
      }
    const [best] = [...votes.values()]
      .filter((v) => v.weight > 0)
      .sort((a, b) => b.weight - a.weight);
    const { label, confidence, snr, symbolRate } = best?.event ?? {};
    setText(
      byId("named"),
      best
        ? phrase(label, percent(confidence), `SNR ${fixed(snr, 0, "dB")}`, scaled(symbolRate, "Bd"))
        : "No signal stands out there. A longer selection may help.",
    );
    return best?.event;
  }
}
