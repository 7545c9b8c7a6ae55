// One row of the table, opened in its place. It has a history entry, so that Back returns to the table.
import { getElement } from "./dom.js";
import { job } from "./job.js";
import { ResultPane } from "./result-pane.js";
import { focusRow, formatSource, sortArticles } from "./table.js";
import { selectTab } from "./tabs.js";

const pane = new ResultPane("row", { isTextOnScreen: false });
let openArticle = null;

const findNextArticle = () => sortArticles().find((_, index, articles) => articles[index - 1] === openArticle);

// Shows the table if there is no `article`.
function showArticle(article) {
  openArticle = article ?? null;
  getElement("file-view").hidden = Boolean(article);
  getElement("row-view").hidden = !article;
  if (!article) return pane.reset();
  getElement("back").focus();
  getElement("next").disabled = !findNextArticle();
  pane.checkText(article.text, formatSource(article));
}

export function openRow(article) {
  if (history.state?.rowIndex === undefined) {
    // The browser would restore the scroll position of the row that was opened, not of the one that is closed.
    history.scrollRestoration = "manual";
    history.replaceState({}, "");
    history.pushState({ rowIndex: article.index }, "");
  } else {
    history.replaceState({ rowIndex: article.index }, "");
  }
  showArticle(article);
}

// For a new file, or a reload: the open row no longer exists.
export function discardRow() {
  if (history.state) history.replaceState({}, "");
  showArticle(null);
}

addEventListener("popstate", ({ state }) => {
  if (!job || !state) return;
  const closedArticle = openArticle;
  selectTab("sheet");
  showArticle(job.scored[state.rowIndex]);
  if (closedArticle && !openArticle) focusRow(closedArticle);
});
document.addEventListener("openrow", ({ detail }) => openRow(detail));
getElement("back").addEventListener("click", () => history.back());
getElement("next").addEventListener("click", () => openRow(findNextArticle() ?? openArticle));
discardRow();
