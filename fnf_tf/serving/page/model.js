// Calls the model through TensorFlow Serving's REST API, and tracks which version answers.
import { sendRequest } from "./http.js";
import { getLanguage, translate } from "./messages.js";

const MODEL_PATH = "v1/models/fnf";
const MAX_ARTICLE_BYTES = 200_000;
const MAX_VERSION_CHANGES = 2;
// `explain` scores an article up to 25 times.
const TIMEOUT_MS_PER_CHARACTER = { serving_default: 0.05, explain: 0.5, metadata: 0 };

// The `version`, and the fields of the export's metadata signature. It is replaced only when one of them changes.
export let currentModel = null;

async function callSignature(signature, texts, signal) {
  // One character past the limit is enough to get too_long. An unpaired surrogate is invalid JSON text.
  const instances = texts.map((text) => text.slice(0, MAX_ARTICLE_BYTES + 1).replace(/\p{Cs}/gu, "\ufffd"));
  const body = JSON.stringify({ signature_name: signature, instances });
  const extraTimeoutMs = TIMEOUT_MS_PER_CHARACTER[signature] * body.length;
  return (await sendRequest(`${MODEL_PATH}:predict`, { body, signal, extraTimeoutMs })).predictions;
}

export async function refreshModel(signal) {
  // A gateway in front of TensorFlow Serving may expose only the predict call. The version is then unknown.
  const { model_spec, metadata } = await sendRequest(`${MODEL_PATH}/metadata`, { signal }).catch((error) =>
    error.status && error.status !== 429 && error.status < 500 ? {} : Promise.reject(error),
  );
  const signatures = metadata?.signature_def?.signature_def ?? { explain: {} };
  const [fields] = "metadata" in signatures ? await callSignature("metadata", [""], signal) : ["{}"];
  const model = { ...JSON.parse(fields), version: model_spec?.version, canExplain: "explain" in signatures };
  if (JSON.stringify(model) !== JSON.stringify(currentModel)) {
    currentModel = model;
    document.dispatchEvent(new Event("modelchange"));
  }
  return currentModel;
}

// A REST response does not name its version. So the call is repeated if the version before and after it differ.
export async function predict(texts, { explain = false, signal }) {
  let model = currentModel ?? (await refreshModel(signal));
  for (let changeCount = 0; ; changeCount++) {
    const signature = explain && model.canExplain ? "explain" : "serving_default";
    const outcome = await callSignature(signature, texts, signal).then(
      (predictions) => ({ predictions }),
      // A new version may lack the signature.
      (error) => (error.status === 400 ? { error } : Promise.reject(error)),
    );
    const earlierModel = model;
    model = await refreshModel(signal);
    if (model !== earlierModel && changeCount < MAX_VERSION_CHANGES) continue;
    if (outcome.error) throw outcome.error;
    return { predictions: outcome.predictions, model };
  }
}

export function formatLanguageName(tag) {
  try {
    return new Intl.DisplayNames(getLanguage(), { type: "language" }).of(tag);
  } catch {
    // Not a BCP 47 tag.
    return tag;
  }
}

function formatDataEnd(value) {
  if (!/^\d{4}-\d\d/.test(value) || Number.isNaN(Date.parse(value))) return String(value);
  return new Date(value).toLocaleDateString(getLanguage(), { year: "numeric", month: "long", timeZone: "UTC" });
}

export function describeModel({ language, data_end }) {
  if (!language && !data_end) return translate("modelUnknown");
  return [
    language ? translate("modelLanguage", { language: formatLanguageName(language) }) : translate("modelNoLanguage"),
    data_end ? translate("modelDataEnd", { date: formatDataEnd(data_end) }) : translate("modelNoDataEnd"),
  ].join(" ");
}
