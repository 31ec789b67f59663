// The buttons that name, label and save a selection.
import { byId, fill, inputById, make, setText } from "../dom.js";
import { commandOf, Errand, post, Refusal, say, sayFault, showCommand } from "../requests.js";

/** @typedef {import("./marks.js").Marks} Marks */
/** @typedef {import("./selection.js").Selection} Selection */

const EXISTS = 409;

/** @param {object} request */
async function saveFile(request) {
  say("Saving…");
  const answer = await post("save", request).catch((error) => {
    if (!(error instanceof Refusal && error.status === EXISTS)) throw error;
    if (!confirm(`${error.message} Replace it?`)) throw error;
    return post("save", { ...request, overwrite: true });
  });
  const command = commandOf(answer);
  showCommand(command);
  say(`Saved. ${(await answer.text()).replace(/^iqflow: /gm, "")}`.trim(), "good");
}

/**
 * @param {object} page
 * @param {import("./recording.js").Recording} page.recording
 * @param {Selection} page.selection
 * @param {Marks} page.marks
 * @param {import("./traces.js").Traces} page.traces
 * @param {() => object} page.sound The settings with which the selection would be heard.
 */
export function watchActions({ recording, selection, marks, traces, sound }) {
  const naming = new Errand();
  /** @type {Record<string, (region: import("./recording.js").Region) => unknown>} */
  const actions = {
    name: (region) =>
      naming.start(async (signal) => {
        const event = await traces.name(region, signal);
        if (event && selection.region === region) inputById("label").value ||= event.label;
      }),
    labelling: (region) => {
      selection.mark = marks.label(
        selection.isMoved ? region : null,
        selection.mark,
        inputById("label").value.trim(),
      );
    },
    remove: () => {
      if (selection.mark) marks.remove(selection.mark);
      selection.choose(null);
    },
    saving: (region) => {
      const kind = inputById("kind").value;
      const name = inputById("file-name")
        .value.trim()
        .replace(/\.(wav|sigmf(-meta|-data)?)$/, "");
      saveFile({ ...recording.part(region), ...(kind === "audio" && sound()), kind, name }).catch(
        sayFault,
      );
    },
  };
  for (const [id, act] of Object.entries(actions))
    byId(id).addEventListener(byId(id) instanceof HTMLFormElement ? "submit" : "click", (event) => {
      event.preventDefault();
      if (selection.region) act(selection.region);
    });
  byId("keep-found").addEventListener("click", () => marks.keepFound());
  byId("save-labels").addEventListener("click", () => marks.save());
  addEventListener("beforeunload", (event) => marks.unsaved && event.preventDefault());
}

/**
 * Fills the fields for a new selection. A file's name that has been typed stays.
 * @param {import("./recording.js").Recording} recording
 * @param {Selection} selection
 * @param {Marks} marks
 */
export function offerNames(recording, { region, mark, isMoved }, marks) {
  if (!region) return;
  const stem = (recording.name.match(/([^/:]+?)(\.[^./]*)?\/*$/)?.[1] ?? "").replace(
    /^[.-]+|[{}]/g,
    "",
  );
  if (!(mark && isMoved)) inputById("label").value = mark?.label ?? "";
  inputById("file-name").defaultValue = `${stem}_${region.time.toFixed(3)}s`;
  const labels = [...new Set(marks.all.map(({ label }) => label))].slice(0, 100).sort();
  fill(byId("known-labels"), labels, () => make("option"), setText);
}

/** @param {Selection} selection @param {Marks} marks */
export function drawActions(selection, marks) {
  const { unsaved } = marks;
  byId("remove").hidden = !selection.mark;
  byId("save-labels").hidden = !unsaved;
  byId("keep-found").hidden = !marks.sure.length;
  setText(byId("keep-found"), `Keep sure names (${marks.sure.length})`);
  setText(byId("save-labels"), `Save ${unsaved} label${unsaved === 1 ? "" : "s"}`);
}
