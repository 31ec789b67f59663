// The colours of what is drawn.

export const GRID = "#1a2330";
export const TRACE = "#5fd4f4";
export const HOLD = "#c2914a";
export const LIMIT = "#8e9db1";

const SERIES = [
  "#5fd4f4",
  "#ffa477",
  "#7ee2a8",
  "#c9a8ff",
  "#ffdf70",
  "#ff9cc8",
  "#94b4ff",
  "#c6e678",
];
const FAMILIES = ["psk", "fm", "fsk", "qam", "ook", "ofdm", "chirp", "am"];

/** @param {number} index */
export const seriesColour = (index) => SERIES[index % SERIES.length];

/**
 * Signals of a family share a colour.
 * @param {{family: string, label: string}} event
 */
export function signalColour({ family, label }) {
  const name = family || label;
  if (["", "unknown", "noise"].includes(name)) return "#aab6c6";
  if (name === "carrier") return "#ffffff";
  const hash = [...name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0);
  return seriesColour(FAMILIES.includes(name) ? FAMILIES.indexOf(name) : hash);
}

/** Lightness rises all the way, so a stronger signal always looks brighter. */
const STOPS = [
  [5, 8, 18],
  [16, 27, 68],
  [28, 62, 128],
  [26, 112, 158],
  [36, 160, 154],
  [116, 202, 110],
  [232, 226, 84],
  [255, 252, 226],
];

/** 256 pixels, as an ImageData holds them. */
export const RAMP = new Uint32Array(
  Uint8ClampedArray.from({ length: 4 * 256 }, (_, i) => {
    const [at, channel] = [((i >> 2) / 256) * (STOPS.length - 1), i & 3];
    const [from, to] = [STOPS[Math.floor(at)], STOPS[Math.floor(at) + 1]];
    return channel === 3 ? 255 : from[channel] + (to[channel] - from[channel]) * (at % 1);
  }).buffer,
);
