// The panel of the spectrum and the waterfall: its state, its buttons and its keys.
import { drawBoxes } from "./boxes.js";
import { ColourRange } from "./colour-range.js";
import { byId, setText } from "./dom.js";
import { phrase, scaled } from "./format.js";
import { watchGestures } from "./gestures.js";
import { History } from "./history.js";
import { watchKeys } from "./keys.js";
import { fitLevels } from "./levels.js";
import { drawReadout, frameUnder } from "./readout.js";
import { drawSpectrum } from "./spectrum.js";
import { Viewport } from "./viewport.js";
import { drawWaterfall, Rows } from "./waterfall.js";

/** @typedef {import("./signals.js").Signal} Signal */

/**
 * The button that each key presses.
 * @type {Record<string, string | undefined>}
 */
const KEYS = {
  " ": "pause",
  p: "pause",
  h: "hold",
  r: "hold-reset",
  b: "show-boxes",
  a: "auto",
  "+": "zoom-in",
  "=": "zoom-in",
  "-": "zoom-out",
  0: "zoom-all",
  m: "play",
  t: "profile",
};

export class Band {
  #view = new Viewport();
  #live = new History();
  /**
   * What was there at the pause.
   * @type {History | null}
   */
  #frozen = null;
  /** @type {import("./levels.js").Fit | null} */
  #fitted = null;
  /** @type {import("./readout.js").Cursor | null} */
  #cursor = null;
  #showsHold = true;
  #showsBoxes = true;
  #colours;
  /** @type {Signal[]} */
  #signals = [];
  #isLive = false;
  #changed;
  #receiver;

  /**
   * @param {() => void} changed Asks for a new drawing.
   * @param {import("./receiver/live.js").LiveReceiver | null} receiver
   */
  constructor(changed, receiver) {
    this.#changed = changed;
    this.#receiver = receiver;
    this.#colours = new ColourRange(changed);
    const point = (/** @type {import("./readout.js").Cursor | null} */ cursor) => {
      this.#cursor = cursor;
      changed();
    };
    const choose = () => this.#listen();
    watchGestures(byId("plots"), this.#view, point, choose);
    watchKeys(KEYS, {
      cursor: () => this.#cursor,
      point,
      choose,
      arrow: (x, y) => (x ? this.#view.pan(0.2 * x) : this.#view.zoom(2 ** -y, this.#cursor?.x)),
    });
    const actions = {
      pause: () => (this.#frozen = this.#frozen ? null : this.#live.copy()),
      "pan-down": () => this.#view.pan(-0.2),
      "pan-up": () => this.#view.pan(0.2),
      "zoom-in": () => this.#view.zoom(2, this.#cursor?.x),
      "zoom-out": () => this.#view.zoom(0.5, this.#cursor?.x),
      "zoom-all": () => this.#view.showAll(),
      hold: () => (this.#showsHold = !this.#showsHold),
      "hold-reset": () => [this.#live, this.#frozen].forEach((history) => history?.resetHold()),
      "show-boxes": () => (this.#showsBoxes = !this.#showsBoxes),
      auto: () => (this.#colours.isAuto = !this.#colours.isAuto),
    };
    for (const [id, act] of Object.entries(actions))
      byId(id).addEventListener("click", () => {
        act();
        changed();
      });
  }

  /** To what is at the cursor, or without one to the highest peak in view. */
  #listen() {
    const [{ frames, latest }, view] = [this.#frozen ?? this.#live, this.#view];
    if (!this.#receiver || !latest || !this.#isLive) return;
    const [peak] = view.reduce(latest, latest.codes, new Int32Array(1));
    const frame = frameUnder(this.#cursor, new Rows(frames, true)) ?? latest;
    const share = this.#cursor?.x ?? view.shareOf(latest.first + peak * latest.binHz);
    this.#receiver.hearAt(share, frames, frames.indexOf(frame), this.#signals, view);
  }

  /** @param {History} history A new run's. */
  start(history) {
    this.#live = history;
    this.#frozen = this.#fitted = null;
    this.#view.showAll();
  }

  /** @param {Signal} signal */
  choose(signal) {
    if (this.#isLive) this.#receiver?.hear(signal);
    this.#view.show(signal.hz, 5 * (signal.event.width || 0));
    byId("band").scrollIntoView({ block: "nearest" });
    this.#changed();
  }

  /** @param {Signal[]} signals @param {import("./records.js").Graph} graph */
  draw(signals, graph) {
    [this.#signals, this.#isLive] = [signals, graph.isLive];
    const [{ latest, frames, hold }, view] = [this.#frozen ?? this.#live, this.#view];
    byId("band").hidden = !latest;
    if (!latest) return;
    byId("show-boxes").hidden = signals.length === 0;
    const pressed = {
      pause: this.#frozen !== null,
      hold: this.#showsHold,
      "show-boxes": this.#showsBoxes,
      auto: this.#colours.isAuto,
    };
    for (const [id, is] of Object.entries(pressed)) byId(id).setAttribute("aria-pressed", `${is}`);
    view.follow(latest);
    setText(
      byId("span"),
      phrase(`Span ${scaled(view.span, "Hz")}`, `bins of ${scaled(latest.binHz, "Hz")}`),
    );
    this.#fitted = fitLevels(frames, this.#fitted);
    this.#colours.show(this.#fitted);

    const rows = new Rows(frames, graph.isLive);
    const { low, high, dips } = this.#fitted;
    const levels = {
      low: Math.min(low - dips, this.#colours.low),
      high: Math.max(high, this.#colours.high),
    };
    drawSpectrum(latest, this.#showsHold ? hold : null, view, levels);
    drawWaterfall(rows, view, this.#colours);
    drawBoxes(this.#showsBoxes ? signals : [], rows, view);
    drawReadout(this.#cursor, rows, view);
    this.#receiver?.draw(graph, this.#live.latest, view);
  }
}
