// The panel that says what is being listened to, and lets it be adjusted.
import { byId, inputById, labelled, make, makeOption, place, setText, showValue } from "../dom.js";
import { clamp, parseQuantity, typedHertz } from "../format.js";
import { commandOf, Errand, post, say, showCommand } from "../requests.js";
import { guessMode, MODES, SIDEBAND_GAP_HZ, tuneTo } from "./modes.js";
import { Player } from "./player.js";

/**
 * What the receiver needs of its page. Frequencies are those of the page's view.
 * @typedef {object} Source
 * @property {boolean} isLive
 * @property {() => number} origin What must be added to one to get the true frequency, or NaN.
 * @property {() => number} middle Of the input, from which a run's offsets count.
 * @property {() => number[]} band The input's lowest and highest.
 * @property {(heard: number) => object} part The rest of the request, after so many seconds.
 * @property {() => void} changed
 */

/** @param {string} id @param {object} properties */
const field = (id, properties = {}) => Object.assign(make("input"), { id, ...properties });

/** @param {string} id @param {string[][]} choices */
const menu = (id, choices) => Object.assign(make("select", "", ...choices.map(makeOption)), { id });

/** @param {boolean} isAudio */
function buildPanel(isAudio) {
  const modes = Object.entries(MODES).filter(([mode]) => isAudio || mode !== "raw");
  const times = ["50", "75"].map((us) => [us, `${us} µs`]);
  byId("tuner").replaceChildren(
    labelled("Dial", field("dial", { title: "↑ and ↓ tune by steps" })),
    labelled("Width", field("width")),
    labelled(
      "Mode",
      menu(
        "mode",
        modes.map(([mode, { name }]) => [mode, name]),
      ),
    ),
    labelled("De-emph.", menu("deemphasis", times)),
    labelled("Volume", field("volume", { type: "range", max: 2, step: 0.05, value: 1 })),
    labelled("Squelch", field("squelch", { type: "checkbox" })),
  );
}

export class Receiver {
  mode = "nfm";
  hz = NaN;
  width = NaN;
  isPlaying = false;
  /** @type {import("./modes.js").Heard} */
  #signal = { hz: NaN, width: NaN };
  /** @type {Player | null} */
  #player = null;
  #errand = new Errand();
  /** The seconds that were heard before the stream in hand. */
  #before = 0;
  #hasSound = false;
  #source;
  #isAudio;

  /** @param {Source} source @param {boolean} isAudio The input is sound already. */
  constructor(source, isAudio = false) {
    this.#source = source;
    this.#isAudio = isAudio;
    buildPanel(isAudio);
    byId("receiver").hidden = byId("repeat").hidden = false;
    const changes = {
      dial: () => (this.hz = this.#typed("dial", this.hz + this.#origin) - this.#origin),
      width: () => (this.width = this.#typed("width", this.width)),
      mode: () => this.#setMode(inputById("mode").value),
      deemphasis: () => {},
      squelch: () => {},
    };
    for (const [id, change] of Object.entries(changes))
      byId(id).addEventListener("change", () => {
        change();
        this.play();
      });
    byId("dial").addEventListener("keydown", (event) => this.#nudge(event));
    byId("volume").addEventListener("input", () => this.#setVolume());
    byId("play").addEventListener("click", () => (this.isPlaying ? this.stop() : this.play()));
  }

  get #origin() {
    return this.#source.origin() || 0;
  }

  /** The seconds that have been heard since a signal was chosen. */
  get position() {
    return this.#before + (this.#hasSound && this.#player ? this.#player.position : 0);
  }

  /** @param {string} id @param {number} old */
  #typed(id, old) {
    const value = parseQuantity(inputById(id).value);
    if (isNaN(value)) say("Type a number of hertz, such as 12.5k or 145.5M.", "bad");
    return isNaN(value) ? old : value;
  }

  /** @param {KeyboardEvent} event */
  #nudge(event) {
    const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    this.hz += direction * MODES[this.mode].step * (event.shiftKey ? 10 : 1);
    inputById("dial").value = typedHertz(this.hz + this.#origin);
    if (!event.repeat) this.play();
  }

  #setVolume() {
    if (this.#player) this.#player.volume = inputById("volume").valueAsNumber;
  }

  /** @param {string} mode */
  #setMode(mode) {
    const isMoved = this.hz !== tuneTo(this.mode, this.#signal).hz;
    const { hz, width } = tuneTo(mode, this.#signal);
    Object.assign(this, { mode, hz: isMoved ? this.hz : hz, width });
    inputById("squelch").checked = ["nfm", "wfm", "am"].includes(mode);
  }

  /**
   * @param {import("./modes.js").Heard} signal
   * @param {boolean} isAlone It is cut out even of a recording that is sound already.
   */
  tune(signal, isAlone = false) {
    this.stop();
    this.#signal = signal;
    this.hz = tuneTo(this.mode, signal).hz;
    this.#setMode(
      this.#isAudio
        ? isAlone
          ? "usb"
          : "raw"
        : guessMode(signal, signal.hz + this.#source.origin()),
    );
  }

  replay() {
    this.stop();
    this.#before = 0;
    this.play();
  }

  /** @param {import("./modes.js").Heard} signal */
  hear(signal) {
    this.tune(signal);
    this.replay();
  }

  /** The fields of a request for what is set. */
  get settings() {
    const [least, , most] = MODES[this.mode].widths;
    this.width = clamp(this.width, least, most);
    return {
      mode: this.mode,
      offset_hz:
        clamp(this.hz, 2 * this.#source.middle() - this.#source.band()[1], this.#source.band()[1]) -
        this.#source.middle(),
      width_hz: this.width,
      squelch: inputById("squelch").checked,
      deemphasis_us: Number(inputById("deemphasis").value),
    };
  }

  stop() {
    this.#errand.cancel();
    this.#before = this.position;
    this.isPlaying = this.#hasSound = false;
    this.#source.changed();
  }

  /** Goes on from where it was. */
  play() {
    this.stop();
    const [low, high] = this.#source.band();
    if (this.mode !== "raw" && !(this.hz >= low - this.width && this.hz <= high + this.width)) {
      const ends = [low, high].map((hz) => typedHertz(hz + this.#origin, (high - low) / 1000));
      return say(`The dial must be within the input's band, from ${ends.join(" to ")}.`, "bad");
    }
    this.isPlaying = true;
    this.#errand.start(async (signal) => {
      try {
        const asked = post(
          "audio",
          { ...this.settings, ...this.#source.part(this.#before) },
          signal,
        );
        const player = (this.#player ??= new Player());
        this.#setVolume();
        const answer = await asked;
        say("");
        showCommand(commandOf(answer));
        this.#hasSound = true;
        const channels = this.mode === "wfm" ? 2 : 1;
        await player.play(answer, { channels, isLive: this.#source.isLive }, signal);
      } finally {
        if (!signal.aborted) {
          this.isPlaying = this.#hasSound = false;
          this.#before = 0;
          this.#source.changed();
        }
      }
    });
  }

  /** @param {import("../interval.js").Interval} view */
  draw(view) {
    const isTuned = !isNaN(this.hz);
    byId("tuner").hidden = byId("play").hidden = !isTuned;
    byId("how-to-listen").hidden = isTuned;
    byId("passband").hidden = !this.isPlaying || this.mode === "raw";
    if (!isTuned) return;
    setText(byId("play"), this.isPlaying ? "Stop" : "Listen");
    byId("play").setAttribute("aria-pressed", `${this.isPlaying}`);
    showValue("dial", typedHertz(this.hz + this.#origin));
    showValue("width", typedHertz(this.width));
    inputById("mode").value = this.mode;
    const raw = this.mode === "raw";
    const unused = { deemphasis: this.mode !== "wfm", dial: raw, width: raw, squelch: raw };
    for (const [id, is] of Object.entries(unused))
      byId(id).parentElement?.toggleAttribute("hidden", is);
    const middle = this.hz + MODES[this.mode].side * (SIDEBAND_GAP_HZ + this.width / 2);
    const [left, right] = [-0.5, 0.5].map(
      (side) => clamp(view.shareOf(middle + side * this.width), 0, 1) * byId("plots").clientWidth,
    );
    place(byId("passband"), { left, width: right - left });
  }
}
