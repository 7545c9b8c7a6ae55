// Checks one text, and shows the progress, then an error or the card.
import { renderCard } from "./card.js";
import { getElement } from "./dom.js";
import { predict } from "./model.js";
import { renderError, renderProgress } from "./notices.js";

export class ResultPane {
  #state = {};
  #controller = new AbortController();
  #options;

  // The page has the elements `${name}-progress`, `${name}-error` and `${name}-result`.
  constructor(name, options) {
    this.name = name;
    this.#options = options;
    document.addEventListener("languageset", () => this.#render());
  }

  // Cancels the task in progress, if any.
  reset(state = {}) {
    this.#controller.abort();
    this.#controller = new AbortController();
    this.#state = state;
    this.#render();
  }

  // Shows progress while `task(signal)` runs, and resolves to its value; or to null if it fails or is cancelled.
  async runTask(progressKey, task, errorOptions) {
    this.reset({ progressKey });
    const { signal } = this.#controller;
    try {
      const value = await task(signal);
      if (signal.aborted) return null;
      this.reset();
      return value;
    } catch (error) {
      if (!signal.aborted) this.reset({ error, errorOptions });
      return null;
    }
  }

  async checkText(text, source) {
    const onRetry = () => this.checkText(text, source);
    const response = await this.runTask("checking", (signal) => predict([text], { explain: true, signal }), {
      onRetry,
    });
    if (!response) return;
    this.reset({
      result: { text, source, prediction: response.predictions[0], model: response.model, date: new Date() },
    });
    const element = getElement(`${this.name}-result`);
    element.focus({ preventScroll: true });
    element.querySelector("h2").scrollIntoView({ block: "nearest" });
  }

  #render() {
    const { progressKey, error, errorOptions, result } = this.#state;
    getElement(`${this.name}-result`).replaceChildren(result ? renderCard(result, this.#options) : "");
    renderProgress(getElement(`${this.name}-progress`), progressKey, () => this.reset());
    renderError(getElement(`${this.name}-error`), error, errorOptions);
  }
}
