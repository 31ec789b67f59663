// The page of a recording: joins its parts, and says what its buttons, keys and clicks do.
import { ColourRange } from "../colour-range.js";
import { byId, onEachFrame, place, setText } from "../dom.js";
import { clamp, percent, phrase } from "../format.js";
import { watchKeys } from "../keys.js";
import { findSignal } from "../receiver/modes.js";
import { Receiver } from "../receiver/receiver.js";
import { post, sayFault } from "../requests.js";
import { drawActions, offerNames, watchActions } from "./actions.js";
import { watchGestures } from "./gestures.js";
import { drawMarks, markAt, MarkTable } from "./mark-list.js";
import { likeness, Marks } from "./marks.js";
import { Picture } from "./picture.js";
import { Recording } from "./recording.js";
import { drawScope } from "./scope.js";
import { Selection } from "./selection.js";
import { Traces } from "./traces.js";
import { View } from "./view.js";

/** @typedef {import("./recording.js").Region} Region */
/** @typedef {import("./scope.js").Cursor} Cursor */

const KEYS = {
  " ": "play",
  "+": "time-in",
  "=": "time-in",
  "-": "time-out",
  "]": "band-in",
  "[": "band-out",
  0: "zoom-all",
  a: "auto",
  b: "show-boxes",
  s: "select",
  v: "select-view",
  z: "zoom-selection",
  n: "name",
  l: "enlarge",
  x: "deselect",
  ",": "finer-time",
  ".": "finer-band",
};

/** A click takes in this long on each side, in which a voice shows its width. */
const NEAR_S = 1;

/** The survey's width leaves out a signal's skirts, so its selection has this share more a side. */
const SKIRT = 0.5;

const info = await post("info", {}).catch((error) => {
  sayFault(error);
  return new Promise(() => {}); // nothing more can be done
});

const redraw = onEachFrame(draw);
const recording = new Recording(await info.json());
const view = new View();
const picture = new Picture(recording, view, redraw);
const colours = new ColourRange(redraw);
const marks = new Marks(recording, redraw);
const traces = new Traces(recording);
const table = new MarkTable((mark) => {
  if (!view.isWhole || view.rectangle(mark, byId("waterfall")).height < 8) view.show(mark, 3);
  hear(mark, mark.time);
});
const selection = new Selection(recording, view, () => {
  traces.show(selection.region, selection.isMoved);
  offerNames(recording, selection, marks);
  redraw();
});

/** @type {Cursor | null} */
let cursor = null;
let heard = recording.whole;
let hold = new Float32Array();
let showsBoxes = true;

const receiver = new Receiver(
  {
    isLive: false,
    origin: () => (picture.finest.at(heard.time)?.centre ?? NaN) || recording.origin,
    middle: () => recording.middle,
    band: () => [recording.whole.low, recording.whole.high],
    part(seconds) {
      const { channel, time_s, duration_s } = recording.part({
        ...heard,
        time: heard.time + seconds,
      });
      return { channel, time_s, duration_s };
    },
    changed: redraw,
  },
  !recording.isComplex && recording.rate <= 96e3,
);

/** @param {Region & {family?: string}} region */
const signalOf = ({ low, high, family }) => ({ hz: (low + high) / 2, width: high - low, family });

/** @param {import("./marks.js").Mark} mark @param {number} time It goes on to the end. */
function hear(mark, time) {
  heard = { ...recording.whole, time };
  receiver.hear(signalOf(mark));
  const skirt = mark.index === undefined ? SKIRT * (mark.high - mark.low) : 0;
  selection.choose({ ...mark, low: mark.low - skirt, high: mark.high + skirt }, mark);
}

/** @param {Cursor} at */
function tap(at) {
  const time = view.time.valueAt(Math.max(at.y, 0));
  const mark = markAt(marks.all, view, at);
  if (mark && mark.high - mark.low < recording.width) return hear(mark, Math.max(time, mark.time));
  const [from, to] = at.y < 0 ? [-Infinity, Infinity] : [time - NEAR_S, time + NEAR_S];
  heard = { ...recording.whole, time };
  receiver.hear(findSignal(picture.highest(from, to), at.x, view.hz));
  if (mark) selection.choose(mark, mark);
}

/** The receiver's own settings, if it is tuned within the selection. */
function tuneToSelection() {
  const region = /** @type {Region} */ (selection.region);
  const reach = Math.max(receiver.width, 0);
  const [alike] = marks.all
    .filter((mark) => likeness(mark, region) > 0)
    .sort((a, b) => likeness(b, region) - likeness(a, region));
  if (
    !(receiver.hz > region.low - reach && receiver.hz < region.high + reach) ||
    receiver.mode === "raw"
  )
    receiver.tune(
      signalOf({ ...region, family: (selection.mark ?? alike)?.family }),
      region.high - region.low < recording.width / 2,
    );
  return receiver.settings;
}

function drawState() {
  const share = picture.finest.isComplete ? picture.overview.progress : picture.finest.progress;
  const isBusy = !picture.isSettled || share < 1;
  setText(byId("state"), isBusy ? `reading ${percent(clamp(share, 0, 0.99))}` : "ready");
  byId("state").dataset.tone = isBusy ? "plain" : "good";
  byId("plots").setAttribute("aria-busy", `${!picture.isSettled}`);
  const surveyed = `surveying, ${percent(marks.surveyed / recording.duration)}`;
  setText(byId("signal-count"), phrase(`${marks.all.length}`, surveyed));
  byId("auto").setAttribute("aria-pressed", `${colours.isAuto}`);
  byId("show-boxes").setAttribute("aria-pressed", `${showsBoxes}`);
}

/** A channel can have a centre of its own, which its first spectrum gives away. */
function followMiddle() {
  const offset = (picture.overview.frames[0]?.first ?? NaN) - recording.whole.low;
  if (!(Math.abs(offset) > 1e-9 * recording.rate)) return;
  recording.middle += offset;
  picture.overview.region = recording.whole;
  view.fit(recording);
}

function drawPlayhead() {
  const share = view.time.shareOf(heard.time + receiver.position);
  byId("playhead").hidden = !receiver.isPlaying;
  place(byId("playhead"), { top: clamp(share, -0.1, 1.1) * byId("waterfall").clientHeight });
}

function draw() {
  followMiddle();
  if (picture.update()) hold = picture.highest(-Infinity, Infinity);
  colours.show(picture.fitted);
  picture.draw(colours);
  drawScope(picture, view, cursor, hold);
  drawMarks(showsBoxes ? marks.all : [], view);
  table.draw(marks.all, recording.origin);
  selection.draw();
  receiver.draw(view.hz);
  drawPlayhead();
  drawActions(selection, marks);
  drawState();
}

async function start() {
  receiver.stop();
  view.fit(recording);
  await picture.start();
  if (picture.overview.isComplete) marks.survey();
}

const actions = {
  "time-in": () => view.time.zoom(2, cursor ? Math.max(cursor.y, 0) : 0.5),
  "time-out": () => view.time.zoom(0.5, cursor ? Math.max(cursor.y, 0) : 0.5),
  "band-in": () => view.hz.zoom(2, cursor?.x),
  "band-out": () => view.hz.zoom(0.5, cursor?.x),
  "zoom-all": () => view.showAll(),
  "finer-time": () => (picture.sharpness = Math.max(picture.sharpness - 1, -8)),
  "finer-band": () => (picture.sharpness = Math.min(picture.sharpness + 1, 4)),
  auto: () => (colours.isAuto = !colours.isAuto),
  "show-boxes": () => (showsBoxes = !showsBoxes),
  select: () => (selection.isDrawing = !selection.isDrawing),
  "select-view": () => selection.choose(view.region),
  "zoom-selection": () => selection.region && view.show(selection.region, 1.25),
  "hear-selection"() {
    heard = /** @type {Region} */ (selection.region);
    tuneToSelection();
    receiver.replay();
  },
  deselect: () => selection.choose(null),
};
for (const [id, act] of Object.entries(actions))
  byId(id).addEventListener("click", () => {
    act();
    redraw();
  });
for (const id of ["hold", "periods"]) byId(id).addEventListener("input", redraw);
byId("channel").addEventListener("change", start);
addEventListener("hashchange", () => {
  view.recall();
  redraw();
});

/** @param {Cursor | null} at */
function point(at) {
  cursor = at;
  redraw();
}
watchGestures(view, selection, { point, tap });
watchKeys(KEYS, {
  cursor: () => cursor,
  point,
  choose: () => tap(cursor ?? { x: hold.indexOf(Math.max(...hold)) / hold.length, y: -1 }),
  arrow: (x, y) => [view.hz.pan(0.2 * x), view.time.pan(0.2 * y)],
});
watchActions({ recording, selection, marks, traces, sound: tuneToSelection });
new ResizeObserver(redraw).observe(byId("waterfall"));
setInterval(drawPlayhead, 50);

start();
marks.load().catch(sayFault);
