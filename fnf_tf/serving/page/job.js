// The chosen file: read by the server, then scored in batches. Each change fires `jobchange`.
import { PageError } from "./http.js";
import { predict } from "./model.js";
import { createUpload, readUpload } from "./uploads.js";

const MAX_BATCH_SIZE = 32;
// A character takes up to six bytes in JSON, and a request may have two million.
const MAX_BATCH_CHARACTERS = 300_000;
// The same errors are worded differently for a table inside an archive, which has no lists to pick from.
const SELECTION_CODES = {
  no_text_column: "pick_column",
  ambiguous_column: "pick_column",
  ambiguous_sheet: "pick_sheet",
};

// `contents` is the server's reading of `upload`. `scored` has the first of its articles, each with its `prediction`
// by `model`, and its `index`.
export let job = null;
let controller = new AbortController();

const notify = () => document.dispatchEvent(new Event("jobchange"));

function getNextBatch(articles, start) {
  let size = 0;
  return articles
    .slice(start, start + MAX_BATCH_SIZE)
    .filter((article, index) => (size += article.text.length) <= MAX_BATCH_CHARACTERS || index === 0);
}

async function readContents(signal) {
  const upload = job.upload ?? (await createUpload(job.file));
  const contents = await readUpload({ ...upload, ...job.selection }, signal);
  signal.throwIfAborted();
  Object.assign(job, { upload, contents, preview: contents.preview });
  if (!contents.error) return;
  const { code, parameters } = contents.error;
  throw new PageError(SELECTION_CODES[code] ?? code, parameters);
}

async function scoreNextBatch(signal) {
  const start = job.scored.length;
  const batch = getNextBatch(job.contents.articles, start);
  const { predictions, model } = await predict(
    batch.map((article) => article.text),
    { signal },
  );
  signal.throwIfAborted();
  // One table never mixes two versions of the model, whose classes may even differ.
  if (start && model !== job.model) {
    job.scored = [];
    return;
  }
  job.model = model;
  for (const [offset, article] of batch.entries()) {
    job.scored.push({ ...article, prediction: predictions[offset], model, index: start + offset });
  }
}

// Continues from wherever the job stopped or failed.
export async function resumeJob() {
  controller.abort();
  controller = new AbortController();
  const { signal } = controller;
  Object.assign(job, { isRunning: true, error: null });
  notify();
  try {
    if (!job.contents) await readContents(signal);
    while (job.scored.length < job.contents.articles.length) {
      notify();
      await scoreNextBatch(signal);
    }
  } catch (error) {
    if (signal.aborted) return;
    job.error = error;
  }
  stopJob();
}

export function stopJob() {
  controller.abort();
  job.isRunning = false;
  notify();
}

export function startJob(file) {
  job = { file, selection: {}, scored: [] };
  resumeJob();
}

// Reads the same file again. With no `columnIndexes`, the server chooses the column.
export function selectColumns(sheet, columnIndexes) {
  const { file, upload, preview } = job;
  job = { file, upload, preview, selection: { sheet, columns: columnIndexes.join() }, scored: [] };
  resumeJob();
}
