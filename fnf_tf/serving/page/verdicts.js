// Interprets and formats a prediction.
import { createElement } from "./dom.js";
import { quoteName, translate } from "./messages.js";

const SYMBOLS = { fake: "▲", real: "●", other: "●", uncertain: "?" };

export const getVerdictKind = (name) => (["fake", "real", "uncertain"].includes(name) ? name : "other");

export const formatStyle = (name) => (getVerdictKind(name) === "other" ? quoteName(name) : translate(`${name}Style`));

export const formatClass = (name) => (getVerdictKind(name) === "other" ? quoteName(name) : translate(`${name}Class`));

export const formatVerdict = (verdict) => translate(getVerdictKind(verdict), { name: verdict });

export function renderVerdict(verdict) {
  const symbol = createElement("span", { class: "symbol", "aria-hidden": true }, SYMBOLS[getVerdictKind(verdict)]);
  return [symbol, formatVerdict(verdict)];
}

// Under any other reason, the probability is not meaningful.
export const hasScore = ({ reason }) => !reason || reason === "low_confidence";

// A single claim has no style to learn from, and an overlong text was truncated.
export const canBeMarked = ({ reason }) => !["too_short", "too_long"].includes(reason);

export const getProbability = (prediction, name) => prediction.probabilities[prediction.classes.indexOf(name)];

// Never 0% or 100%. Rounded down, so that a probability below a threshold is not displayed as reaching it.
export const formatPercent = (value) => (value > 0.99 ? ">99%" : value < 0.01 ? "<1%" : `${Math.floor(100 * value)}%`);
