// Selects the language, and looks up its text. In a message, {name} is a placeholder.
import ENGLISH_ERRORS from "./errors.en.js";
import FILIPINO_ERRORS from "./errors.fil.js";
import ENGLISH from "./messages.en.js";
import FILIPINO from "./messages.fil.js";

const MESSAGES = { en: ENGLISH, fil: FILIPINO };
const ERRORS = { en: ENGLISH_ERRORS, fil: FILIPINO_ERRORS };

export const getLanguage = () => document.documentElement.lang;

// {name:MB} displays a number of bytes in megabytes.
function fillTemplate(template, values) {
  return template.replace(/\{(\w+)(:MB)?\}/g, (_, name, isBytes) => {
    const value = values[name];
    if (isBytes) return `${Math.round(value / 1e6)} MB`;
    return typeof value === "number" ? value.toLocaleString(getLanguage()) : value;
  });
}

export const translate = (key, values = {}) => fillTemplate(MESSAGES[getLanguage()][key] ?? key, values);

export function translateError({ code, parameters = {} }) {
  const errors = ERRORS[getLanguage()];
  return fillTemplate(errors[code] ?? errors.failed, parameters);
}

export const quoteName = (name) => `“${name}”`;

export function setLanguage(language) {
  document.documentElement.lang = language;
  document.title = `${translate("title")} · fnf`;
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = translate(node.dataset.text);
  for (const node of document.querySelectorAll("[data-label]"))
    node.setAttribute("aria-label", translate(node.dataset.label));
  for (const node of document.querySelectorAll("[data-language]")) {
    node.setAttribute("aria-pressed", node.dataset.language === language);
  }
  document.dispatchEvent(new Event("languageset"));
}
