// Plays a stream of 16-bit samples at 48 kS/s.
import { chunksOf } from "../requests.js";

const RATE = 48000;
const PIECE_FRAMES = RATE / 10;

/** How far ahead sound is queued: at its start, and at most. A radio's comes unevenly. */
const AHEAD_S = { stored: [0.03, 1], live: [0.15, 0.8] };

/** @param {number} seconds */
const sleep = (seconds) => new Promise((wake) => setTimeout(wake, 1000 * seconds));

export class Player {
  #context = new AudioContext({ sampleRate: RATE });
  #volume = new GainNode(this.#context);
  /** On the context's clock, the end of what is queued; and how much that is in all. */
  #end = 0;
  #queued = 0;

  constructor() {
    this.#volume.connect(this.#context.destination);
  }

  /** @param {number} gain */
  set volume(gain) {
    this.#volume.gain.value = gain;
  }

  get #ahead() {
    return Math.max(this.#end - this.#context.currentTime, 0);
  }

  /** The seconds of the stream that have been heard. */
  get position() {
    return Math.max(this.#queued - this.#ahead, 0);
  }

  /** @param {Int16Array} codes @param {number} channels @param {AudioNode} to */
  #queue(codes, channels, to) {
    const length = codes.length / channels;
    const buffer = new AudioBuffer({ length, numberOfChannels: channels, sampleRate: RATE });
    for (let channel = 0; channel < channels; channel++) {
      const samples = buffer.getChannelData(channel);
      for (let i = 0; i < length; i++) samples[i] = codes[i * channels + channel] / 32768;
    }
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(to);
    source.start(this.#end);
    this.#end += length / RATE;
    this.#queued += length / RATE;
  }

  /**
   * Returns when it has all been heard. A recording waits for the speaker, and a radio skips.
   * @param {Response} answer
   * @param {{channels: number, isLive: boolean}} stream
   * @param {AbortSignal} signal
   */
  async play(answer, { channels, isLive }, signal) {
    const [least, most] = isLive ? AHEAD_S.live : AHEAD_S.stored;
    const [frame, output] = [2 * channels, new GainNode(this.#context)];
    signal.throwIfAborted();
    signal.addEventListener("abort", () => output.disconnect());
    output.connect(this.#volume);
    this.#context.resume();
    this.#end = this.#queued = 0;
    let rest = new Uint8Array();
    for await (const chunk of chunksOf(answer)) {
      const bytes = new Uint8Array(rest.length + chunk.length);
      bytes.set(rest);
      bytes.set(chunk, rest.length);
      const frames = Math.floor(bytes.length / frame);
      rest = bytes.slice(frames * frame);
      for (let first = 0; first < frames; first += PIECE_FRAMES) {
        while (!isLive && this.#ahead > most && !signal.aborted) await sleep(0.1);
        signal.throwIfAborted();
        if (!this.#ahead) this.#end = Math.ceil((this.#context.currentTime + least) * RATE) / RATE;
        const count = channels * Math.min(PIECE_FRAMES, frames - first);
        if (!isLive || this.#ahead <= most)
          this.#queue(new Int16Array(bytes.buffer, first * frame, count), channels, output);
      }
    }
    await sleep(this.#ahead);
    signal.throwIfAborted();
  }
}
