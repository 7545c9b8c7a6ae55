// Errors and progress, shown next to the control that caused them.
import { createButton, createElement } from "./dom.js";
import { isTransient } from "./http.js";
import { translate, translateError } from "./messages.js";

const displayedErrors = new WeakMap();

function createMessage(error, fileName) {
  return createElement("p", {}, fileName ? createElement("strong", {}, `${fileName}: `) : null, translateError(error));
}

// Lists the files that were read only in part.
export function renderWarnings(element, warnings = []) {
  element.replaceChildren(...warnings.map(({ name, error }) => createMessage(error, name)));
}

// Empties `element` if there is no `error`. A new error is scrolled into view, as a phone shows little of the page.
export function renderError(element, error, { fileName, onRetry } = {}) {
  const isNew = displayedErrors.get(element) !== error;
  displayedErrors.set(element, error);
  if (!error) return element.replaceChildren();
  element.replaceChildren(createMessage(error, fileName));
  if (onRetry && isTransient(error)) element.append(createButton(onRetry, translate("retry")));
  if (isNew) element.scrollIntoView({ block: "nearest" });
}

// Empties `element` if there is no `messageKey`.
export function renderProgress(element, messageKey, onStop) {
  if (!messageKey) return element.replaceChildren();
  const label = translate(messageKey);
  element.replaceChildren(
    createElement("progress", { "aria-label": label }),
    createElement("span", {}, label),
    createButton(onStop, translate("stop")),
  );
  element.scrollIntoView({ block: "nearest" });
}
