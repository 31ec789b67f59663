// The fields that set a radio's frequency and gain.
import { byId, inputById, setText, showValue } from "../dom.js";
import { parseQuantity, typedHertz } from "../format.js";
import { post, say, sayFault, showCommand } from "../requests.js";

/** A lower number has surely lost its k or M. */
const LOWEST_HZ = 10e3;

/** @param {object} change */
async function tune(change) {
  showCommand((await (await post("tune", change)).json()).command);
  say("");
}

export function watchRadio() {
  inputById("radio-freq").addEventListener("change", () => {
    const hz = parseQuantity(inputById("radio-freq").value);
    if (!(hz >= LOWEST_HZ)) say("Type a frequency with its unit, such as 145.5M or 7100k.", "bad");
    else tune({ freq_hz: hz }).catch(sayFault);
  });
  inputById("radio-gain").addEventListener("change", () => {
    const field = inputById("radio-gain");
    const gain = field.value.trim();
    if (!gain) return;
    tune({ gain }).then(
      () => (field.defaultValue = gain),
      (error) => {
        field.value = field.defaultValue;
        sayFault(error);
      },
    );
  });
}

/** @param {import("../records.js").Graph} graph @param {number} centre */
export function drawRadio(graph, centre) {
  byId("radio").hidden = !/^(soapy|rtltcp):/.test(graph.name);
  for (const id of ["radio-freq", "radio-gain"]) inputById(id).disabled = !graph.isTunable;
  setText(byId("radio-note"), graph.isTunable ? "" : "fixed without --tunable");
  showValue("radio-freq", typedHertz(centre));
  inputById("radio-gain").defaultValue ||= graph.gain;
}
