// The selected region: its edges, which are the cursors for time, width and rate, and its fields.
import { byId, inputById, place, setText, showValue } from "../dom.js";
import { decimalsFor, duration, parseQuantity, scaled, typedHertz } from "../format.js";
import { say } from "../requests.js";

/** @typedef {import("./recording.js").Region} Region */

const LEAST_PERIOD_PX = 3;

export class Selection {
  /** @type {Region | null} */
  region = null;
  /**
   * The mark that it was made from.
   * @type {import("./marks.js").Mark | null}
   */
  mark = null;
  /** Its edges are no longer those that the mark gave it. */
  isMoved = false;
  /** The next drag draws a new one. */
  isDrawing = false;
  /**
   * While it is dragged, when its edges may be the wrong way round.
   * @type {Region | null}
   */
  #corners = null;
  #hasMoved = false;
  #isNew = false;
  /** A field then shows what became of its number, although it has the focus. */
  #isTyped = false;
  #recording;
  #view;
  #chosen;

  /**
   * @param {import("./recording.js").Recording} recording
   * @param {import("./view.js").View} view
   * @param {() => void} chosen Follows each change, once that is finished.
   */
  constructor(recording, view, chosen) {
    this.#recording = recording;
    this.#view = view;
    this.#chosen = chosen;
    for (const id of ["start", "length", "middle", "bandwidth"])
      byId(id).addEventListener("change", () => {
        this.#type(id);
        this.#isTyped = true;
      });
  }

  /** @param {Region} region */
  #set({ time, end, low, high }) {
    const [first, last] = [time, end].sort((a, b) => a - b).map((s) => this.#view.time.within(s));
    const [least, most] = [low, high].sort((a, b) => a - b).map((hz) => this.#view.hz.within(hz));
    const isEmpty = !(last > first && most > least);
    if (!isEmpty) this.region = { time: first, end: last, low: least, high: most };
    return !isEmpty;
  }

  /** @param {Region | null} region @param {import("./marks.js").Mark | null} mark */
  choose(region, mark = null, isMoved = false) {
    this.region = null;
    this.mark = region && this.#set(region) ? mark : null;
    this.isMoved = isMoved || !mark;
    this.#chosen();
  }

  /** @param {string} id */
  #type(id) {
    if (!this.region) return;
    const { time, end, low, high } = this.region;
    const now = {
      start: time,
      length: end - time,
      middle: (low + high) / 2,
      bandwidth: high - low,
    };
    const origin = id === "middle" ? this.#recording.origin || 0 : 0;
    const typed = { [id]: parseQuantity(inputById(id).value) - origin };
    const { start, length, middle, bandwidth } = Object.assign(now, typed);
    const half = bandwidth / 2;
    if (this.#set({ time: start, end: start + length, low: middle - half, high: middle + half }))
      this.choose(this.region, this.mark, true);
    else say("Type a number within the recording, such as 1.25, 20ms or 12.5k.", "bad");
  }

  /** @param {number} time @param {number} hz */
  begin(time, hz) {
    this.#isNew = true;
    this.#corners = { time, end: time, low: hz, high: hz };
  }

  /** @param {(keyof Region)[]} edges @param {number} time @param {number} hz */
  drag(edges, time, hz) {
    const corners = (this.#corners ??= /** @type {Region} */ ({ ...this.region }));
    for (const edge of edges) corners[edge] = edge === "time" || edge === "end" ? time : hz;
    this.#hasMoved = this.#set(corners) || this.#hasMoved;
  }

  drop() {
    if (this.#hasMoved) this.choose(this.region, this.#isNew ? null : this.mark, true);
    this.#isNew = false;
    this.isDrawing &&= !this.#hasMoved;
    this.#corners = null;
    this.#hasMoved = false;
  }

  draw() {
    const [{ region }, box, fall] = [this, byId("selected"), byId("waterfall")];
    byId("select").setAttribute("aria-pressed", `${this.isDrawing}`);
    box.hidden = byId("selection").hidden = !region;
    if (!region) return;
    const [length, width] = [region.end - region.time, region.high - region.low];
    const periods = Math.max(inputById("periods").valueAsNumber || 1, 1);
    const rectangle = this.#view.rectangle(region, fall);
    const periodPx = (length / periods / this.#view.time.span) * fall.clientHeight;
    const startPx = this.#view.time.shareOf(region.time) * fall.clientHeight - rectangle.top;
    box.classList.toggle("divided", periods > 1 && periodPx >= LEAST_PERIOD_PX);
    place(box, { ...rectangle, "--period": periodPx, "--start": startPx % periodPx });

    const seconds = (/** @type {number} */ s) =>
      `${Number(s.toFixed(decimalsFor(length / 1e4)))} s`;
    const middle = region.low + width / 2 + (this.#recording.origin || 0);
    showValue("start", seconds(region.time), this.#isTyped);
    showValue("length", seconds(length), this.#isTyped);
    showValue("middle", typedHertz(middle, width / 1000), this.#isTyped);
    showValue("bandwidth", typedHertz(width, width / 1000), this.#isTyped);
    this.#isTyped = false;
    setText(byId("rate"), `${Number((periods / length).toPrecision(5))} Hz`);
    setText(byId("selection-size"), `${duration(length)} × ${scaled(width, "Hz")}`);
  }
}
