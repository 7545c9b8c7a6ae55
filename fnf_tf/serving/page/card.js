// The card of one result. Printed or saved, it is the report: `report-only` parts appear, and `screen-only` ones go.
import { createElement } from "./dom.js";
import { MarkControl } from "./mark-control.js";
import { translate } from "./messages.js";
import { renderReportActions } from "./report.js";
import { summarizeResult } from "./summary.js";
import { canBeMarked, getProbability, getVerdictKind, renderVerdict } from "./verdicts.js";

const createList = (attributes, items) =>
  createElement("ol", attributes, ...items.map((item) => createElement("li", {}, item)));

function highlightPassages(text, passages) {
  const parts = [];
  let offset = 0;
  for (const passage of [...passages].sort((a, b) => a.start - b.start)) {
    parts.push(text.slice(offset, passage.start), createElement("mark", { "data-rank": passage.rank }, passage.text));
    offset = passage.end;
  }
  return [...parts, text.slice(offset)];
}

function renderText(text, passages, isTextOnScreen) {
  const attributes = { class: "article-text", tabindex: 0, role: "region", "aria-label": translate("fullText") };
  const region = createElement("div", attributes, ...highlightPassages(text, passages));
  if (!passages.length) {
    const heading = createElement("h3", {}, translate("fullText"));
    return text ? createElement("div", { class: isTextOnScreen ? "report-only" : "" }, heading, region) : null;
  }
  return createElement(
    "div",
    {},
    createElement("h3", {}, translate("passages")),
    createElement("p", { class: "hint" }, translate("passagesHint")),
    createList(
      { class: "passages report-only" },
      passages.map((passage) => passage.text),
    ),
    createElement("h3", { class: "report-only" }, translate("fullText")),
    region,
  );
}

// `result` has the `text`, its `source` if it is from a file, and the `prediction`, `model` and `date`.
export function renderCard(result, { isTextOnScreen }) {
  const { text, source, prediction } = result;
  const summary = summarizeResult(result);
  const card = createElement(
    "div",
    { class: "card", "data-kind": getVerdictKind(prediction.verdict) },
    source ? createElement("p", { class: "hint source" }, source) : null,
    createElement("h2", {}, ...renderVerdict(prediction.verdict)),
    createElement("p", {}, createElement("strong", {}, summary.reason), summary.explanation),
  );
  if (summary.probability) {
    card.append(
      createElement("p", { class: "probability" }, summary.probability),
      createElement("progress", { value: getProbability(prediction, prediction.label), "aria-hidden": true }),
    );
  }
  if (summary.warning) card.append(createElement("p", {}, createElement("strong", {}, summary.warning)));
  if (summary.nextSteps.length)
    card.append(createElement("h3", {}, translate("nextSteps")), createList({}, summary.nextSteps));
  card.append(
    createElement("p", { class: "report-only" }, summary.caveat),
    createElement("p", { class: "hint provenance" }, summary.provenance),
    renderText(text, summary.passages, isTextOnScreen) ?? "",
    createElement(
      "div",
      { class: "card-actions screen-only" },
      canBeMarked(prediction) ? new MarkControl(result, { showsQuestion: true }) : null,
      renderReportActions(result, summary, card),
    ),
  );
  return card;
}
