// The buttons that mark a verdict as right or wrong. A mark is the article's true class, so it outlives the model.
import { createButton, createElement } from "./dom.js";
import { getMarkedLabel, saveMark } from "./marks.js";
import { translate } from "./messages.js";
import { renderError } from "./notices.js";
import { formatClass } from "./verdicts.js";

const capitalize = (text) => text[0].toUpperCase() + text.slice(1);

export class MarkControl extends HTMLElement {
  #article;
  // Each button, with the classes for which it is pressed.
  #buttons = new Map();
  // The classes to pick from, where no single button implies one.
  #select = null;
  #isPicking = false;
  #status = createElement("span", { class: "hint", role: "status" });
  #error = createElement("div", { class: "error", role: "alert" });
  #listener = () => this.#update();

  // `article` has the `text`, `source`, `prediction` and `model`.
  constructor(article, { showsQuestion = false } = {}) {
    super();
    this.#article = article;
    const { verdict, reason, classes } = article.prediction;
    const otherClasses = classes.filter((name) => name !== verdict);
    if (!reason) {
      this.#addButton(translate("right"), [verdict]);
      this.#addButton(translate("wrong"), otherClasses);
    } else if (classes.length === 2) {
      for (const name of classes) this.#addButton(capitalize(formatClass(name)), [name]);
    }
    if (classes.length > 2) this.#addSelect(otherClasses);
    const question = translate(reason ? "classQuestion" : "markQuestion");
    this.append(
      showsQuestion ? createElement("h3", {}, question) : "",
      createElement(
        "div",
        { class: "actions", role: "group", "aria-label": question },
        ...this.#buttons.keys(),
        this.#select,
        this.#status,
      ),
      this.#error,
    );
  }

  connectedCallback() {
    document.addEventListener("markschange", this.#listener);
    this.#update();
  }

  disconnectedCallback() {
    document.removeEventListener("markschange", this.#listener);
  }

  #addButton(text, classes) {
    const button = createButton(async () => {
      // A second press removes the mark.
      const isPressed = button.getAttribute("aria-pressed") === "true";
      this.#isPicking = !isPressed && classes.length > 1;
      await this.#save(isPressed || this.#isPicking ? "" : classes[0]);
      if (this.#isPicking) this.#select.focus();
    }, text);
    this.#buttons.set(button, classes);
  }

  #addSelect(classes) {
    const options = [
      new Option(translate("pickClass"), ""),
      ...classes.map((name) => new Option(formatClass(name), name)),
    ];
    this.#select = createElement("select", { "aria-label": translate("classQuestion") }, ...options);
    this.#select.addEventListener("change", () => this.#save(this.#select.value));
  }

  async #save(label) {
    const error = await saveMark(this.#article, label).then(
      () => null,
      () => ({ code: "storage_failed" }),
    );
    renderError(this.#error, error);
    this.#update();
  }

  #update() {
    const { text, prediction } = this.#article;
    const label = getMarkedLabel(text);
    for (const [button, classes] of this.#buttons) {
      button.setAttribute("aria-pressed", label ? classes.includes(label) : this.#isPicking && classes.length > 1);
    }
    if (this.#select) {
      const isOtherClass = Boolean(label) && label !== prediction.verdict;
      this.#select.value = isOtherClass ? label : "";
      this.#select.hidden = !(prediction.reason || isOtherClass || this.#isPicking);
    }
    const status = label
      ? translate("marked", { name: formatClass(label) })
      : this.#isPicking
        ? translate("notMarkedYet")
        : "";
    // Rewriting a live region announces it again.
    if (this.#status.textContent !== status) this.#status.textContent = status;
  }
}

customElements.define("mark-control", MarkControl);
