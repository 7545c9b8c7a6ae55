// Writes CSV as data/io/spreadsheets.py does, for downloads that must work with no server.
const FORMULA_PREFIX = /^'*\s*[=+\-@]/;
const NUMBER = /^[+-]?\d+([.,]\d+)*$/;

function formatCell(value) {
  const text = String(value ?? "");
  const escaped = FORMULA_PREFIX.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  return /[",;\t|\r\n]/.test(escaped) ? `"${escaped.replaceAll('"', '""')}"` : escaped;
}

// Without the BOM, Excel reads UTF-8 as the local code page.
export const createCsvBlob = (rows) =>
  new Blob(["\ufeff", ...rows.map((cells) => `${cells.map(formatCell).join()}\n`)], { type: "text/csv" });
