// Puts a box on the waterfall round each burst, and a label on each signal's latest.
import { signalColour } from "./colours.js";
import { byId, fill, make, place, setText } from "./dom.js";
import { clamp } from "./format.js";
import { firstFree } from "./room.js";

/** @typedef {import("./signals.js").Signal} Signal */
/** @typedef {import("./room.js").Rectangle} Rectangle */

const MOST_BOXES = 400;
const UNNAMED = ["", "unknown", "noise"];
const MARGIN_PX = 3;
const LABEL = { height: 16, letter: 6.7, padding: 8, widest: 150 };

/**
 * Newest first.
 * @param {Signal} signal
 * @param {import("./waterfall.js").Rows} rows
 * @param {import("./viewport.js").Viewport} view
 * @param {number} width
 */
function outline(signal, rows, view, width) {
  const [from, to] = [rows.frames[0].time, rows.frames[rows.frames.length - 1].end];
  const xOf = (/** @type {number} */ hz) => clamp(view.shareOf(hz) * width, -9, width + 9);
  return signal.bursts
    .filter((b) => b.end >= from && b.time <= to)
    .filter((b) => b.hz + b.width / 2 >= view.low && b.hz - b.width / 2 <= view.high)
    .reverse()
    .map((burst) => {
      const left = xOf(burst.hz - burst.width / 2) - MARGIN_PX;
      const top = rows.yOf(burst.end) - MARGIN_PX / 2;
      return {
        left,
        top,
        width: xOf(burst.hz + burst.width / 2) + MARGIN_PX - left,
        height: rows.yOf(burst.time) + MARGIN_PX / 2 - top,
      };
    });
}

/**
 * Above the box, or lower if that is taken.
 * @param {string} name
 * @param {Rectangle} box
 * @param {Rectangle[]} taken
 * @param {number} plotWidth
 */
function findRoom(name, box, taken, plotWidth) {
  const width = Math.min(LABEL.letter * name.length + LABEL.padding, LABEL.widest);
  const left = clamp(box.left + (box.width - width) / 2, 0, plotWidth - width);
  const top = Math.max(box.top - LABEL.height, 0);
  const places = [0, 1, 2, 3].map((i) => ({
    left,
    top: top + i * LABEL.height,
    width,
    height: LABEL.height,
  }));
  return firstFree(places, taken);
}

/**
 * The first of each signal's outlines gets its name, if it has one and there is room.
 * @param {{name: string, colour: string, outlines: Rectangle[]}[]} signals
 */
export function placeBoxes(signals) {
  const width = byId("waterfall").clientWidth;
  /** @type {{box: Rectangle, colour: string}[]} */
  const boxes = [];
  /** @type {(Rectangle & {name: string, colour: string})[]} */
  const labels = [];
  for (const { name, colour, outlines } of signals) {
    boxes.push(...outlines.map((box) => ({ box, colour })));
    const room =
      outlines[0] && !UNNAMED.includes(name) && findRoom(name, outlines[0], labels, width);
    if (room) labels.push({ ...room, name, colour });
  }
  boxes.sort((a, b) => a.box.top - b.box.top);
  fill(
    byId("boxes"),
    boxes.slice(0, MOST_BOXES),
    () => make("div"),
    (element, { box, colour }) => {
      place(element, box);
      element.style.setProperty("--colour", colour);
    },
  );
  fill(
    byId("box-labels"),
    labels,
    () => make("span"),
    (element, { left, top, name, colour }) => {
      place(element, { left, top });
      element.style.setProperty("--colour", colour);
      setText(element, name);
    },
  );
}

/**
 * @param {Signal[]} signals
 * @param {import("./waterfall.js").Rows} rows
 * @param {import("./viewport.js").Viewport} view
 */
export function drawBoxes(signals, rows, view) {
  const width = byId("waterfall").clientWidth;
  placeBoxes(
    signals.map((signal) => ({
      name: signal.name,
      colour: signalColour(signal.event),
      outlines: outline(signal, rows, view, width),
    })),
  );
}
