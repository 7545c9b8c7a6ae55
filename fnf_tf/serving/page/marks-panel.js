// Counts, downloads and deletes the marks.
import { createCsvBlob } from "./csv.js";
import { getElement, saveBlob } from "./dom.js";
import { countMarks, deleteMarks, readMarks } from "./marks.js";
import { translate } from "./messages.js";
import { renderError } from "./notices.js";

// `fnf adapt` reads `text` and `label`. A column `fnf_verdict` tells it to undo the escaping of formulas.
const HEADER = ["text", "label", "fnf_verdict", "fnf_mark", "fnf_model_version", "fnf_marked_at", "fnf_source"];

async function downloadMarks() {
  const marks = (await readMarks()).sort((a, b) => a.time.localeCompare(b.time));
  const rows = marks.map(({ text, label, verdict, version, time, source }) => {
    const mark = verdict === "uncertain" ? "" : verdict === label ? "right" : "wrong";
    return [text, label, verdict, mark, version, time, source];
  });
  saveBlob(createCsvBlob([HEADER, ...rows]), "fnf-marks.csv");
}

function render() {
  const count = countMarks();
  getElement("mark-count").textContent = translate(count ? "markCount" : "noMarks", { count });
  getElement("mark-actions").hidden = !count;
  getElement("confirm-deletion").hidden = true;
}

function addAction(id, action) {
  getElement(id).addEventListener("click", async () => {
    renderError(
      getElement("marks-error"),
      await action().then(
        () => null,
        () => ({ code: "storage_failed" }),
      ),
    );
  });
}

addAction("download-marks", downloadMarks);
addAction("delete-marks", deleteMarks);
getElement("ask-deletion").addEventListener("click", () => {
  getElement("confirm-deletion").hidden = false;
  getElement("keep-marks").focus();
});
getElement("keep-marks").addEventListener("click", () => {
  render();
  getElement("ask-deletion").focus();
});
for (const type of ["markschange", "languageset"]) document.addEventListener(type, render);
