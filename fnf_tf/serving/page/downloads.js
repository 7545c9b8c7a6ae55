// Downloads the user's file with the results so far.
import { createCsvBlob } from "./csv.js";
import { createButton, getElement, replaceKeepingFocus, saveBlob } from "./dom.js";
import { isTransient } from "./http.js";
import { job } from "./job.js";
import { translate } from "./messages.js";
import { renderError } from "./notices.js";
import { writeResults } from "./uploads.js";
import { hasScore } from "./verdicts.js";

// The download in progress or just finished, and the job that it is of.
let state = {};

// Only the server can add columns to the user's own file, but the results must not be lost with it.
function createPlainResults({ contents, scored }) {
  const { classes } = scored[0].prediction;
  const resultNames = ["verdict", "reason", "label", ...classes.map((name) => `probability_${name}`), "caveat"];
  const rows = contents.articles.map(({ id, row, text }, index) => {
    const prediction = scored[index]?.prediction;
    if (!prediction) return [id ?? row, text, ...resultNames.map(() => "")];
    const scores = [prediction.label, ...prediction.probabilities].map((value) => (hasScore(prediction) ? value : ""));
    return [id ?? row, text, prediction.verdict, prediction.reason, ...scores, translate("caveat")];
  });
  return createCsvBlob([["row", "text", ...resultNames.map((name) => `fnf_${name}`)], ...rows]);
}

async function downloadResults(suffix) {
  if (state.job === job && state.isBusy) return;
  const { file, upload, selection, contents } = job;
  const scored = [...job.scored];
  const download = (state = { job, suffix, isBusy: true });
  const ending = scored.length < contents.articles.length ? "partly-checked" : "checked";
  const stem = `${file.name.replace(/\.\w+$/, "")}-${ending}`;
  renderDownloads();
  try {
    const blob = await writeResults({
      ...upload,
      ...selection,
      suffix,
      caveat: translate("caveat"),
      results: JSON.stringify(scored.map((article) => article.prediction)),
      article_count: contents.articles.length,
    });
    saveBlob(blob, stem + suffix);
  } catch (error) {
    if (isTransient(error)) saveBlob(createPlainResults({ contents, scored }), `${stem}.csv`);
    download.error = isTransient(error) ? { code: "plain_download" } : error;
  }
  download.isBusy = false;
  renderDownloads();
}

export function renderDownloads() {
  const { contents, scored } = job;
  const { isBusy, error } = state.job === job ? state : {};
  const formats = scored.length ? contents.formats : [];
  const container = getElement("downloads");
  const buttons = formats.map(({ suffix }) => {
    const id = `download${suffix}`;
    const button =
      getElement(id) ??
      Object.assign(
        createButton(() => downloadResults(suffix)),
        { id },
      );
    button.textContent = translate("download", { suffix });
    return button;
  });
  replaceKeepingFocus(container, buttons);
  const notes = [
    isBusy && translate("preparingDownload"),
    formats.length && scored.length < contents.articles.length && translate("partialDownload"),
    ...formats.map((format) => format.loses_formulas && format.suffix !== ".csv" && translate("losesFormulas", format)),
  ];
  getElement("download-note").textContent = notes.filter(Boolean).join(" ");
  renderError(getElement("download-error"), error);
}
