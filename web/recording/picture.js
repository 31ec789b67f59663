// The waterfall of a recording: an overview of all of it, and finer spectra of what is in view.
import { RAMP } from "../colours.js";
import { byId, canvasById, inputById } from "../dom.js";
import { clamp } from "../format.js";
import { Errand, showCommand } from "../requests.js";
import { Layer } from "./layer.js";

const SETTLING_MS = 40;
const GROWTH_MS = 250;
const MOST_PIXELS = { rows: 1400, columns: 2800 };
const MARGIN = 0.06; // of the time in view, for the ends of the transforms and the filters
const SPAN_DB = [25, 60];

export class Picture {
  /** One for each pixel, row by row. */
  levels = new Float32Array();
  width = 0;
  height = 0;
  fitted = { low: -100, high: 0, peak: 0 };
  /** Raise or lower it by one to halve the width of a bin, or the length of a transform. */
  sharpness = 0;
  overview;
  /**
   * The latest first. The one before it fills in while that is on its way.
   * @type {Layer[]}
   */
  #details = [];
  #errands = { overview: new Errand(), detail: new Errand() };
  #keys = { asked: "", painted: "", coloured: "" };
  #timers = { settling: 0, growth: 0 };
  #growth = 0;
  #movedAt = -Infinity;
  #view;
  #changed;

  /**
   * @param {import("./recording.js").Recording} recording
   * @param {import("./view.js").View} view
   * @param {() => void} changed
   */
  constructor(recording, view, changed) {
    this.#view = view;
    this.#changed = changed;
    this.overview = new Layer(recording, recording.whole);
  }

  /** The layer that is on top. */
  get finest() {
    return this.#details[0] ?? this.overview;
  }

  get isSettled() {
    return this.finest.isComplete && !this.#timers.settling;
  }

  #grown(isUrgent = false) {
    const show = () => {
      this.#timers.growth = 0;
      this.#growth++;
      this.#changed();
    };
    if (isUrgent) show();
    else this.#timers.growth ||= setTimeout(show, GROWTH_MS);
  }

  /** @param {Layer} layer @param {object} settings @param {AbortSignal} signal */
  async #load(layer, settings, signal) {
    const rows = Math.round(this.height * (layer === this.overview ? 1 : 1 + 2 * MARGIN));
    await layer.load({ rows, columns: this.width, ...settings }, signal, () => this.#grown());
    this.#grown(true);
  }

  /** Starts afresh, and returns when the overview is whole. */
  start() {
    const { recording } = this.overview;
    const layer = (this.overview = new Layer(recording, recording.whole));
    this.#measure();
    this.#details = [];
    this.#keys.asked = "";
    return this.#errands.overview.start(async (signal) => {
      await this.#load(layer, { hold: "max", sharpness: 0, background: true }, signal);
      if (!byId("command").textContent) showCommand(layer.command);
    });
  }

  #measure() {
    const { clientWidth, clientHeight } = byId("waterfall");
    this.width = clamp(Math.round(clientWidth * devicePixelRatio), 1, MOST_PIXELS.columns);
    this.height = clamp(Math.round(clientHeight * devicePixelRatio), 1, MOST_PIXELS.rows);
  }

  #refine() {
    const settings = { hold: inputById("hold").value, sharpness: this.sharpness };
    const { region, time, isWhole } = this.#view;
    const key = JSON.stringify([region, settings]);
    if (key === this.#keys.asked) return;
    const isFirst = !this.#keys.asked;
    const isMoving = performance.now() - this.#movedAt < 3 * SETTLING_MS;
    this.#keys.asked = key;
    this.#movedAt = performance.now();
    this.#errands.detail.cancel();
    clearTimeout(this.#timers.settling);
    this.#timers.settling = setTimeout(
      () => {
        this.#timers.settling = 0;
        this.#view.remember();
        const kept = this.#details.filter((layer) => layer.isComplete).slice(0, 1);
        if (isWhole && settings.hold === "max" && !settings.sharpness) {
          this.#details = [];
          if (!isFirst) showCommand(this.overview.command);
          return this.#grown(true);
        }
        const layer = new Layer(this.overview.recording, {
          ...region,
          time: time.within(region.time - MARGIN * time.span),
          end: time.within(region.end + MARGIN * time.span),
        });
        this.#details = [layer, ...kept];
        this.#errands.detail.start(async (signal) => {
          await this.#load(layer, settings, signal);
          showCommand(layer.command);
        });
      },
      isMoving ? SETTLING_MS : 0,
    );
  }

  /** From just under the noise. A very strong signal is let saturate, so that weak ones show. */
  #fit() {
    const { levels } = this;
    const step = Math.ceil(levels.length / 9973);
    const some = Float32Array.from({ length: levels.length / step }, (_, i) => levels[i * step]);
    const sorted = some.filter((level) => level > -299).sort();
    if (!sorted.length) return;
    let peak = -Infinity;
    for (let i = 0; i < levels.length; i++) if (levels[i] > peak) peak = levels[i];
    const low = Math.round(sorted[sorted.length >> 2] - 3);
    this.fitted = { low, high: clamp(Math.round(peak), low + SPAN_DB[0], low + SPAN_DB[1]), peak };
  }

  /** Brings the levels up to date with the view. True if they have changed. */
  update() {
    this.#measure();
    this.#refine();
    const { width, height } = this;
    const key = JSON.stringify([this.#view.region, width, height, this.#growth]);
    if (key === this.#keys.painted) return false;
    this.#keys.painted = key;
    if (this.levels.length !== width * height) this.levels = new Float32Array(width * height);
    this.levels.fill(-Infinity);
    for (const layer of this.isSettled ? [this.finest] : [...this.#details, this.overview])
      layer.paint(this.#view, this.levels, width);
    this.#fit();
    return true;
  }

  /** @param {import("../levels.js").Range} range */
  draw({ low, high }) {
    const { width, height, levels } = this;
    const key = [this.#keys.painted, low, high].join();
    if (key === this.#keys.coloured) return;
    this.#keys.coloured = key;
    const image = new ImageData(width, height);
    const [pixels, scale] = [new Uint32Array(image.data.buffer), 255 / (high - low)];
    for (let i = 0; i < levels.length; i++) {
      const code = (levels[i] - low) * scale;
      if (code > -Infinity) pixels[i] = RAMP[code < 0 ? 0 : code > 255 ? 255 : code | 0];
    }
    const canvas = canvasById("waterfall");
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
  }

  /**
   * The highest level of each column between two times.
   * @param {number} from
   * @param {number} to
   */
  highest(from, to) {
    const { width, height, levels } = this;
    const rowOf = (/** @type {number} */ s) =>
      clamp(Math.floor(this.#view.time.shareOf(s) * height), 0, height - 1);
    const most = new Float32Array(width).fill(-Infinity);
    for (let y = rowOf(from), last = rowOf(to); y <= last; y++)
      for (let x = 0; x < width; x++)
        if (levels[y * width + x] > most[x]) most[x] = levels[y * width + x];
    return most;
  }
}
