// The panel of the spectrum and the waterfall: its state, its buttons and its keys.
import { drawBoxes } from "./boxes.js";
import { ColourRange } from "./colour-range.js";
import { byId, setText } from "./dom.js";
import { clamp, phrase, scaled } from "./format.js";
import { watchGestures } from "./gestures.js";
import { History } from "./history.js";
import { fitLevels } from "./levels.js";
import { drawReadout } from "./readout.js";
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
  arrowleft: "pan-down",
  arrowright: "pan-up",
  arrowup: "zoom-in",
  arrowdown: "zoom-out",
};

/**
 * In pixels.
 * @type {Record<string, [number, number] | undefined>}
 */
const CURSOR_STEPS = {
  arrowleft: [-1, 0],
  arrowright: [1, 0],
  arrowup: [0, -2],
  arrowdown: [0, 2],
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
  #changed;

  /** @param {() => void} changed Asks for a new drawing. */
  constructor(changed) {
    this.#changed = changed;
    this.#colours = new ColourRange(changed);
    watchGestures(byId("plots"), this.#view, (cursor) => {
      this.#cursor = cursor;
      changed();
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
    document.addEventListener("keydown", (event) => this.#press(event));
  }

  /**
   * Space and the arrows keep their usual jobs unless the plots, or nothing, have the focus.
   * @param {KeyboardEvent} event
   */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || byId("band").hidden) return;
    if (event.target instanceof HTMLInputElement) return;
    const key = event.key.toLowerCase();
    const [step, button, plots] = [CURSOR_STEPS[key], KEYS[key], byId("plots")];
    if (event.target !== plots && (step || (key === " " && event.target !== document.body))) return;
    if (step && event.shiftKey) {
      const { x, y } = this.#cursor ?? { x: 0.5, y: 0.2 };
      const pace = event.repeat ? 5 : 1;
      this.#cursor = {
        x: clamp(x + (pace * step[0]) / plots.clientWidth, 0, 1),
        y: clamp(y + (pace * step[1]) / plots.clientHeight, 0, 1),
      };
    } else if (key === "escape") this.#cursor = null;
    else if (button) byId(button).click();
    else return;
    event.preventDefault();
    this.#changed();
  }

  /** @param {History} history A new run's. */
  start(history) {
    this.#live = history;
    this.#frozen = this.#fitted = null;
    this.#view.showAll();
  }

  /** @param {Signal} signal */
  zoomTo(signal) {
    this.#view.show(signal.hz, 5 * (signal.event.width || 0));
    byId("band").scrollIntoView({ block: "nearest" });
    this.#changed();
  }

  /** @param {Signal[]} signals @param {boolean} isLive */
  draw(signals, isLive) {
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

    const rows = new Rows(frames, isLive);
    const { low, high, dips } = this.#fitted;
    const levels = {
      low: Math.min(low - dips, this.#colours.low),
      high: Math.max(high, this.#colours.high),
    };
    drawSpectrum(latest, this.#showsHold ? hold : null, view, levels);
    drawWaterfall(rows, view, this.#colours);
    drawBoxes(this.#showsBoxes ? signals : [], rows, view);
    drawReadout(this.#cursor, rows, view);
  }
}
