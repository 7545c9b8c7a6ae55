// The two tabs.
import { getElement } from "./dom.js";

const NAMES = ["article", "sheet"];

// Returns the tab's button.
export function selectTab(selectedName) {
  for (const name of NAMES) {
    getElement(`${name}-tab`).setAttribute("aria-selected", name === selectedName);
    getElement(`${name}-tab`).tabIndex = name === selectedName ? 0 : -1;
    getElement(`${name}-panel`).hidden = name !== selectedName;
  }
  return getElement(`${selectedName}-tab`);
}

for (const name of NAMES) {
  getElement(`${name}-tab`).addEventListener("click", () => selectTab(name));
  getElement(`${name}-tab`).addEventListener("keydown", (event) => {
    // Alt + ArrowLeft is the browser's Back.
    if (event.altKey || !["ArrowLeft", "ArrowRight"].includes(event.key)) return;
    selectTab(NAMES.find((other) => other !== name)).focus();
  });
}
