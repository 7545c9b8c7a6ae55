// The table of a file's results: sorted, and displayed a page at a time.
import { createButton, createElement, getElement, replaceKeepingFocus } from "./dom.js";
import { job } from "./job.js";
import { MarkControl } from "./mark-control.js";
import { translate } from "./messages.js";
import {
  canBeMarked,
  formatPercent,
  formatStyle,
  getProbability,
  getVerdictKind,
  hasScore,
  renderVerdict,
} from "./verdicts.js";

const PAGE_SIZE = 100;
const EXCERPT_LENGTH = 140;

let sort, direction, visibleCount;
// Rows are reused, so that a batch of new results does not interrupt someone who is marking one.
let rowElements = new WeakMap();

// The column shows one class for all the rows, so that its values are comparable.
const getPositiveClass = ({ prediction, model }) =>
  [model.positive_class, "fake"].find((name) => prediction.classes.includes(name));

function getScore(article) {
  const { prediction } = article;
  return hasScore(prediction) ? getProbability(prediction, getPositiveClass(article) ?? prediction.label) : -1;
}

// Mixed signs, then texts with no meaningful score, then verdicts, and last what cannot be marked.
function getCertainty({ prediction }) {
  if (!hasScore(prediction)) return canBeMarked(prediction) ? 1 : 3;
  return getProbability(prediction, prediction.label) + (prediction.reason ? 0 : 1);
}

const SORT_KEYS = {
  row: (article) => article.index,
  verdict: (article) => article.prediction.verdict,
  probability: getScore,
  text: (article) => article.text.slice(0, EXCERPT_LENGTH).toLowerCase(),
  certainty: getCertainty,
};

export function sortArticles() {
  const keyed = job.scored.map((article) => [SORT_KEYS[sort](article), article]);
  return keyed.sort(([a], [b]) => direction * ((a > b) - (a < b))).map(([, article]) => article);
}

export const formatSource = ({ id, row }) => id ?? translate("rowSource", { name: job.file.name, row: String(row) });

function renderRow(article) {
  const { id, row, text, prediction } = article;
  const excerpt =
    text.length > EXCERPT_LENGTH ? `${Array.from(text.slice(0, EXCERPT_LENGTH)).slice(0, -1).join("")}…` : text;
  const openRow = () => document.dispatchEvent(new CustomEvent("openrow", { detail: article }));
  return createElement(
    "tr",
    {},
    createElement("td", {}, row),
    createElement(
      "td",
      { "data-kind": getVerdictKind(prediction.verdict) },
      ...renderVerdict(prediction.verdict),
      prediction.reason ? createElement("small", {}, translate(prediction.reason)) : null,
    ),
    createElement("td", {}, hasScore(prediction) ? formatPercent(getScore(article)) : "–"),
    createElement(
      "td",
      { class: "excerpt" },
      id ? createElement("small", {}, id) : null,
      createButton(openRow, excerpt.trim() || translate("noText")),
    ),
    createElement(
      "td",
      { class: "mark-cell" },
      canBeMarked(prediction) ? new MarkControl({ ...article, source: formatSource(article) }) : null,
    ),
  );
}

function getRowElement(article) {
  if (!rowElements.has(article)) rowElements.set(article, renderRow(article));
  return rowElements.get(article);
}

export function renderTable() {
  const positiveClass = job.scored.length && getPositiveClass(job.scored[0]);
  document.querySelector("[data-sort=probability]").textContent = positiveClass
    ? translate("styleColumn", { style: formatStyle(positiveClass) })
    : translate("probabilityColumn");
  for (const button of document.querySelectorAll("[data-sort]")) {
    const order = direction > 0 ? "ascending" : "descending";
    button.parentElement.setAttribute("aria-sort", button.dataset.sort === sort ? order : "none");
  }
  getElement("review").setAttribute("aria-pressed", sort === "certainty");
  replaceKeepingFocus(getElement("rows"), sortArticles().slice(0, visibleCount).map(getRowElement));
  getElement("more").hidden = job.scored.length <= visibleCount;
}

export function resetTable() {
  [sort, direction, visibleCount] = ["row", 1, PAGE_SIZE];
}

export function focusRow(article) {
  visibleCount = Math.max(visibleCount, sortArticles().indexOf(article) + 1);
  renderTable();
  const row = getRowElement(article);
  row.querySelector(".excerpt button").focus({ preventScroll: true });
  row.scrollIntoView({ block: "center" });
}

function setSort(key, keyDirection) {
  [sort, direction] = [key, keyDirection];
  renderTable();
}

getElement("more").addEventListener("click", () => {
  visibleCount += 5 * PAGE_SIZE;
  renderTable();
});
getElement("review").addEventListener("click", () => setSort(sort === "certainty" ? "row" : "certainty", 1));
for (const button of document.querySelectorAll("[data-sort]")) {
  const key = button.dataset.sort;
  button.addEventListener("click", () => setSort(key, key === sort ? -direction : key === "probability" ? -1 : 1));
}
document.addEventListener("languageset", () => (rowElements = new WeakMap()));
