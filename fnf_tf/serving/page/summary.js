// All that is said about one result, as plain text. The card, the report and the clipboard share it.
import { getLanguage, translate } from "./messages.js";
import { describeModel, formatLanguageName } from "./model.js";
import { formatPercent, formatStyle, formatVerdict, getProbability, getVerdictKind, hasScore } from "./verdicts.js";

const MAX_SHORT_POST_WORDS = 60;

function explainVerdict({ verdict, reason }, model) {
  if (!reason) return translate(`${getVerdictKind(verdict)}Body`);
  if (reason === "unfamiliar" && model.language) {
    return translate("unfamiliarLanguageBody", { language: formatLanguageName(model.language) });
  }
  return translate(reason === "too_short" && model.abstains_on_claims === false ? "fewWordsBody" : `${reason}Body`);
}

// A post can be long enough for a verdict, and still be one claim.
function isShortPost(text) {
  let wordCount = 0;
  for (const { isWordLike } of new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)) {
    if (isWordLike && ++wordCount > MAX_SHORT_POST_WORDS) return false;
  }
  return true;
}

// Returns the passages by rank, with their offsets in UTF-16 code units. The model's offsets count code points.
function listPassages(text, { start: starts = [], end: ends }) {
  const characters = Array.from(text);
  const convertOffset = (offset) => characters.slice(0, offset).join("").length;
  return starts
    .filter((start) => start >= 0)
    .map((start, index) => ({ rank: index + 1, start: convertOffset(start), end: convertOffset(ends[index]) }))
    .map((passage) => ({ ...passage, text: text.slice(passage.start, passage.end) }));
}

export function summarizeResult({ text, prediction, model, date }) {
  const { verdict, reason, label } = prediction;
  const isScored = hasScore(prediction);
  const isShortWithScore = isScored && model.abstains_on_claims !== false && isShortPost(text);
  const percent = formatPercent(getProbability(prediction, label));
  const checkedAt = date.toLocaleString(getLanguage(), { dateStyle: "long", timeStyle: "short" });
  return {
    verdict: formatVerdict(verdict),
    reason: reason ? `${translate(reason)}. ` : "",
    explanation: explainVerdict(prediction, model),
    probability: isScored ? translate("probability", { percent, style: formatStyle(label) }) : "",
    warning: isShortWithScore ? translate("shortPost") : "",
    nextSteps:
      isShortWithScore || reason === "too_short"
        ? ["stepArticle", "stepFactCheck", "stepSource"].map((key) => translate(key))
        : [],
    passages: isScored ? listPassages(text, prediction) : [],
    caveat: `${translate("caveat")} ${describeModel(model)}`,
    provenance: translate(model.version ? "provenance" : "provenanceNoVersion", {
      version: model.version,
      date: checkedAt,
    }),
  };
}
