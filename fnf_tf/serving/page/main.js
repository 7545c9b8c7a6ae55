// The entry point: language selection, and the description of the model.
import "./article.js";
import { getElement } from "./dom.js";
import "./marks-panel.js";
import { getLanguage, setLanguage } from "./messages.js";
import { currentModel, describeModel, refreshModel } from "./model.js";
import "./spreadsheet.js";
import { selectTab } from "./tabs.js";

const saveLanguage = () => history.replaceState(history.state, "", `#${getLanguage()}`);

for (const button of document.querySelectorAll("[data-language]")) {
  button.addEventListener("click", () => {
    setLanguage(button.dataset.language);
    saveLanguage();
  });
}
const readLanguage = () => (/^(fil|tl)\b/.test(location.hash.slice(1) || navigator.language) ? "fil" : "en");
// Back restores an earlier address, which may predate the choice of language. An edited address has no state.
addEventListener("popstate", ({ state }) => (state ? saveLanguage() : setLanguage(readLanguage())));
for (const type of ["modelchange", "languageset"]) {
  document.addEventListener(
    type,
    () => (getElement("model").textContent = currentModel ? describeModel(currentModel) : ""),
  );
}

selectTab("article");
setLanguage(readLanguage());
// If the server is down, the first check reports it and repeats this call.
refreshModel().catch(() => {});
