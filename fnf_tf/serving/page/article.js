// The tab for one article: pasted, opened from a document, or an example.
import { addFileListener, createButton, getElement } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { PageError } from "./http.js";
import { startJob } from "./job.js";
import { renderWarnings } from "./notices.js";
import { ResultPane } from "./result-pane.js";
import { selectTab } from "./tabs.js";
import { createUpload, readUpload } from "./uploads.js";

const pane = new ResultPane("article", { isTextOnScreen: true });
const field = getElement("article");
// The name of the document that the field holds, until it is edited.
let source = "";
let warnings = [];
// What the user last typed or pasted. A document or an example replaces it in the field, but does not lose it.
let typedText = field.value;

function checkArticle() {
  if (field.value.trim()) pane.checkText(field.value, source);
  else pane.reset({ error: new PageError("nothing_pasted") });
}

function setSource(name = "", sourceWarnings = []) {
  [source, warnings] = [name, sourceWarnings];
  renderWarnings(getElement("article-warnings"), warnings);
}

function setText(text, sourceName, sourceWarnings) {
  field.value = text;
  setSource(sourceName, sourceWarnings);
  getElement("restore").hidden = !typedText.trim() || field.value === typedText;
  pane.reset();
}

async function openDocument(file) {
  const readFile = async (signal) => readUpload(await createUpload(file), signal);
  const contents = await pane.runTask("reading", readFile, { fileName: file.name, onRetry: () => openDocument(file) });
  if (contents?.kind === "document") {
    setText(contents.articles[0].text, file.name, contents.warnings);
    checkArticle();
  } else if (contents) {
    selectTab("sheet").focus();
    startJob(file);
  }
}

getElement("article-form").addEventListener("submit", (event) => {
  event.preventDefault();
  checkArticle();
});
field.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) checkArticle();
});
// Editing the text invalidates its verdict.
field.addEventListener("input", () => {
  typedText = field.value;
  setSource();
  getElement("restore").hidden = true;
  pane.reset();
});
getElement("restore").addEventListener("click", () => {
  setText(typedText);
  field.focus();
});
document.addEventListener("languageset", () => setSource(source, warnings));
addFileListener(getElement("document"), openDocument);
for (const [key, text] of Object.entries(EXAMPLES)) {
  const button = createButton(() => {
    setText(text);
    checkArticle();
  });
  button.dataset.text = key;
  getElement("examples").append(button);
}
