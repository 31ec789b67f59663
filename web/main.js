// Hands the feed to the run's session, and draws the panels from it.
import { Band } from "./band.js";
import { Beacons } from "./beacons.js";
import { byId, onEachFrame } from "./dom.js";
import { drawGraph } from "./graph.js";
import { poll } from "./poll.js";
import { LiveReceiver } from "./receiver/live.js";
import { readFeed } from "./records.js";
import { token } from "./requests.js";
import { drawRoofline } from "./roofline.js";
import { Session } from "./session.js";
import { SignalTable } from "./signal-table.js";
import { drawInput, drawRun, showState } from "./status.js";

/** The last answer that told of a run. It stays on show while the viewer is away or starting. */
let latest = readFeed(null);
let session = new Session(latest.graph);
let hasNews = false;
let showsProfile = false;

const redraw = onEachFrame(draw);
const band = new Band(redraw, token ? new LiveReceiver(redraw) : null);
const table = new SignalTable((signal) => band.choose(signal));
const beacons = new Beacons(redraw);

function draw() {
  const { graph, history, logs } = session;
  const signals = session.signals.list(graph);
  const isUnfolded = showsProfile || !history.latest; // with no spectrum, it is all that there is
  byId("machine").hidden = !isUnfolded;
  byId("profile").setAttribute("aria-expanded", `${isUnfolded}`);
  if (hasNews) {
    drawInput(graph, history.latest?.centre ?? graph.centre);
    drawRun(latest);
    drawGraph(latest);
    drawRoofline(latest);
    table.draw(signals, history.latest);
  }
  beacons.draw(logs, graph.run);
  band.draw(signals, graph); // last, since it gets the room that the others leave
  hasNews = false;
}

byId("profile").addEventListener("click", () => {
  showsProfile = !showsProfile;
  hasNews = true;
  redraw();
});
new ResizeObserver(redraw).observe(byId("air"));

poll((feed) => {
  showState(feed);
  if (!feed) return;
  const hasGraph = !isNaN(feed.graph.run);
  if (hasGraph && feed.graph.run !== session.graph.run) {
    session = new Session(feed.graph);
    band.start(session.history);
  }
  if (hasGraph) session.add(feed);
  if (hasGraph || feed.run.isHeard) latest = feed;
  hasNews = true;
  redraw();
});
