// The input, the state of the run with its notice, and the run's figures.
import { byId, fill, make, setAttributes, setText } from "./dom.js";
import { duration, fixed, frequency, percent, phrase, scaled } from "./format.js";

/** @typedef {import("./records.js").Feed} Feed */

/**
 * The state's name and tone, and the notice's title and text.
 * @param {Feed | null} feed
 */
function judge(feed) {
  if (!feed)
    return [
      "unreachable",
      "bad",
      "The viewer cannot be reached.",
      "The page keeps trying, and goes on when iqflow view is back.",
    ];
  if (feed.state === "silent")
    return [
      "silent",
      "warn",
      "The run has gone silent.",
      "It was killed, or the link to it is down. The page goes on when a run is heard.",
    ];
  if (feed.run.error) return ["failed", "bad", "The run failed.", feed.run.error];
  if (feed.state === "ended")
    return [
      "ended",
      "plain",
      "The run has ended.",
      "This is how it finished. The next run will take its place.",
    ];
  if (feed.state === "running") return ["running", "good", "", ""];
  return ["waiting", "plain", "Waiting for a run.", feed.advice];
}

/** @param {Feed | null} feed Null if the viewer does not answer. */
export function showState(feed) {
  const [name, tone, title, text] = judge(feed);
  setText(byId("state"), name);
  byId("state").dataset.tone = byId("notice").dataset.tone = tone;
  byId("notice").hidden = !title;
  setText(byId("notice-title"), title);
  setText(byId("notice-text"), text);
  const pageTitle = title ? `iqflow: ${name}` : "iqflow";
  if (document.title !== pageTitle) document.title = pageTitle;
}

/**
 * @param {import("./records.js").Graph} graph
 * @param {number} centre The latest, after any retune.
 */
export function drawInput(graph, centre) {
  setText(byId("input-name"), graph.name);
  setText(
    byId("input-facts"),
    phrase(
      frequency(centre, 1).replace(/\.?0+ (?=[kMG])/, " "),
      scaled(graph.rate, "S/s"),
      graph.channels > 1 && `${graph.channels} channels`,
      graph.isLive && "live",
    ),
  );
}

/**
 * Each figure's name, text and tone. Only a live input can be too fast.
 * @param {Feed} feed
 */
function listFigures({ run, graph, dropped }) {
  const count = (/** @type {number} */ value) =>
    value < 1e4 ? fixed(value, 0) : scaled(value, "");
  const pace = run.headroom < 1 ? "bad" : run.headroom < 2 ? "warn" : run.headroom ? "good" : "";
  const faults = Object.entries({
    "Lost samples": run.lost,
    Invalid: run.invalid,
    "Bad records": dropped,
  });
  return [
    ["Headroom", fixed(run.headroom, run.headroom < 100 ? 1 : 0, "×"), graph.isLive ? pace : ""],
    ["Queue fill", percent(run.queueFill), graph.isLive && run.queueFill > 0.5 ? "warn" : ""],
    ["Gaps", count(run.gaps), run.gaps > 0 ? "warn" : ""],
    ["Rate", scaled(run.rate, "S/s"), ""],
    ["Latency p99", duration(run.latency), ""],
    ["Clipped", count(run.clipped), run.clipped > 0 ? "warn" : ""],
    ...faults.filter(([, value]) => value > 0).map(([name, value]) => [name, count(value), "warn"]),
  ];
}

/** @param {Feed} feed */
export function drawRun(feed) {
  const { run } = feed;
  const done = run.samples / run.expected;
  byId("run").hidden = !run.isHeard;
  byId("progress").hidden = !(done < 1);
  if (done < 1) setAttributes(byId("progress"), { value: done });
  setText(byId("elapsed"), phrase(duration(run.elapsed), `${scaled(run.samples, "")} samples`));
  setText(byId("advice"), feed.advice);
  const makeFigure = () => make("div", "", make("dt"), make("dd"));
  fill(byId("figures"), listFigures(feed), makeFigure, (figure, [name, text, tone]) => {
    figure.dataset.tone = tone;
    setText(figure.children[0], name);
    setText(figure.children[1], text);
  });
}
