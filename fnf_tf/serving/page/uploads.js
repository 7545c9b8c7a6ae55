// Sends a file to the server to be read, or to be written back with results. The server keeps nothing in between.
import { PageError, sendRequest } from "./http.js";

const MAX_FILE_BYTES = 20_000_000;
// For a link of 100 KB a second, and for parsing.
const TIMEOUT_MS_PER_BYTE = 0.01;
const PARSING_TIMEOUT_MS = 30_000;

// Copies the file, since the one on disk may change before the download.
export async function createUpload(file) {
  if (file.size > MAX_FILE_BYTES) throw new PageError("file_too_large", { limit: MAX_FILE_BYTES });
  const content = await file.arrayBuffer().catch(() => Promise.reject(new PageError("unreadable_file")));
  return { name: file.name, file: new Blob([content]) };
}

function postForm(path, fields, options) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  const extraTimeoutMs = PARSING_TIMEOUT_MS + TIMEOUT_MS_PER_BYTE * fields.file.size;
  return sendRequest(path, { body, extraTimeoutMs, ...options });
}

// See serving/uploads.py for the fields of both calls.
export const readUpload = (fields, signal) => postForm("spreadsheet/articles", fields, { signal });

export const writeResults = (fields) => postForm("spreadsheet/results", fields, { format: "blob" });
