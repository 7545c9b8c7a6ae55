// The tab for a spreadsheet or an archive: shows the state of the job.
import { addFileListener, createElement, getElement } from "./dom.js";
import { renderDownloads } from "./downloads.js";
import { job, resumeJob, startJob, stopJob } from "./job.js";
import { translate, translateError } from "./messages.js";
import { renderError, renderWarnings } from "./notices.js";
import { renderPreview } from "./preview.js";
import { discardRow, openRow } from "./row.js";
import { renderTable, resetTable } from "./table.js";

let renderedJob, renderedContents;

function renderSkippedFiles(skipped = []) {
  getElement("skipped").hidden = !skipped.length;
  getElement("skipped-title").textContent = translate("skipped", { count: skipped.length });
  getElement("skipped-files").replaceChildren(
    ...skipped.map(({ name, error, article_count: count }) =>
      createElement(
        "li",
        {},
        createElement("strong", {}, `${name}: `),
        translateError(error),
        count ? ` ${translate("partlyRead", { count })}` : null,
      ),
    ),
  );
}

function renderContents() {
  getElement("file-name").textContent = job.file.name;
  renderPreview(job.preview);
  renderSkippedFiles(job.contents?.skipped);
  renderWarnings(getElement("sheet-warnings"), job.contents?.warnings);
}

function renderStatus() {
  const { contents, scored, isRunning, error } = job;
  const total = contents?.articles.length;
  getElement("job-status").hidden = Boolean(error) && !scored.length;
  getElement("summary").textContent = contents
    ? translate("progress", { done: scored.length, total })
    : translate(isRunning ? "reading" : "stopped");
  // With no value, the bar is indeterminate.
  if (isRunning && !scored.length) getElement("progress").removeAttribute("value");
  else Object.assign(getElement("progress"), { max: total || 1, value: scored.length });
  getElement("pause").hidden = Boolean(error) || scored.length === total;
  getElement("pause").textContent = translate(isRunning ? "stop" : "continue");
  getElement("scored").hidden = !scored.length;
  renderDownloads();
  renderTable();
  renderError(getElement("sheet-error"), error, { fileName: job.file.name, onRetry: resumeJob });
}

document.addEventListener("jobchange", () => {
  if (job !== renderedJob) {
    discardRow();
    resetTable();
  }
  // While another column is read, the lists keep showing what the user picked.
  if (job.contents ? job.contents !== renderedContents : !job.preview) renderContents();
  [renderedJob, renderedContents] = [job, job.contents];
  renderStatus();
  if (job.contents?.kind === "document" && job.scored.length) openRow(job.scored[0]);
});
document.addEventListener("languageset", () => {
  if (!job) return;
  renderContents();
  renderStatus();
});
addFileListener(getElement("file"), startJob);
getElement("pause").addEventListener("click", () => (job.isRunning ? stopJob() : resumeJob()));
