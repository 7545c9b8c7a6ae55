// Copies, saves or prints one result.
import { createButton, createElement, getElement, saveBlob } from "./dom.js";
import { getLanguage, translate } from "./messages.js";

const EXCERPT_LENGTH = 200;

function formatReport({ text, source }, summary) {
  const numberLines = (heading, lines) =>
    lines.length ? [heading, ...lines.map((line, index) => `${index + 1}. ${line}`)] : [];
  const characters = Array.from(text.trim().replace(/\s+/g, " "));
  const excerpt = characters.slice(0, EXCERPT_LENGTH).join("") + (characters.length > EXCERPT_LENGTH ? "…" : "");
  const paragraphs = [
    [summary.verdict, summary.reason + summary.explanation, summary.probability, summary.warning],
    [source, `${translate("article")}: ${excerpt}`],
    numberLines(translate("nextSteps"), summary.nextSteps),
    numberLines(
      `${translate("passages")}. ${translate("passagesHint")}`,
      summary.passages.map((passage) => passage.text),
    ),
    [summary.caveat, summary.provenance],
  ];
  return paragraphs
    .map((lines) => lines.filter(Boolean).join("\n"))
    .filter(Boolean)
    .join("\n\n");
}

async function copyText(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Over plain HTTP, as on a newsroom's network, browsers offer only the older command.
  const focused = document.activeElement;
  const field = createElement("textarea", { class: "visually-hidden", readonly: "" }, text);
  focused.after(field);
  field.select();
  const isCopied = document.execCommand("copy");
  field.remove();
  focused.focus();
  if (!isCopied) throw new Error("The browser refused the copy command.");
}

// One HTML file, with its styles inline and no script.
function saveReport({ date }, card) {
  // In a document with no window, copying a custom element does not run its constructor.
  const report = document.implementation.createHTMLDocument();
  const main = report.createElement("main");
  for (const node of [document.querySelector("h1"), card, getElement("limits")])
    main.append(report.importNode(node, true));
  for (const node of main.querySelectorAll(".screen-only")) node.remove();
  const rules = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules].map((rule) => rule.cssText));
  const html = `<!doctype html>
<html lang="${getLanguage()}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
${createElement("title", {}, document.title).outerHTML}
<style>${rules.join("\n")}</style>
<body class="report">${main.outerHTML}</body>
</html>
`;
  const localTime = new Date(date - 60_000 * date.getTimezoneOffset()).toISOString().slice(0, 16);
  saveBlob(new Blob([html], { type: "text/html" }), `fnf-report-${localTime.replace("T", "-").replace(":", "")}.html`);
}

export function renderReportActions(result, summary, card) {
  const status = createElement("span", { class: "hint", role: "status" });
  const copyReport = () =>
    copyText(formatReport(result, summary)).then(
      () => (status.textContent = translate("copied")),
      () => (status.textContent = translate("notCopied")),
    );
  return createElement(
    "div",
    { class: "actions" },
    createButton(copyReport, translate("copy")),
    createButton(() => saveReport(result, card), translate("save")),
    createButton(() => print(), translate("print")),
    status,
  );
}
