// One lab: its widgets, explanation, questions and cell.
import { Widget } from "./widget.js";
import { Cell } from "./cell.js";
import { html } from "./dom.js";
import { prose, text } from "./text.js";
import { adaboost } from "./views/adaboost.js";
import { floor, jury } from "./views/averaging.js";
import { bagging } from "./views/bagging.js";
import { losses, outlier, residuals, shrinkage } from "./views/gradient.js";
import { importance } from "./views/importance.js";
import { strength } from "./views/strength.js";
import { bootstrap, cut } from "./views/tree.js";

/** Each lab's views, by the names of their scenes. */
export const LABS = {
  tree: { cut, bootstrap },
  averaging: { jury, floor },
  bagging: { bagging },
  importance: { importance },
  adaboost: { adaboost },
  strength: { strength },
  gradient: { residuals, shrinkage, outlier, losses },
};

export class Lesson {
  #widgets = new Map();
  #cell;

  constructor(lab, given, onChange) {
    const words = text[lab];
    const onRetry = () => this.#widgets.forEach((widget) => widget.refresh());
    for (const [scene, view] of Object.entries(LABS[lab])) {
      this.#widgets.set(scene, new Widget(scene, view, words.scenes[scene], given, { onChange, onRetry }));
    }
    const widgets = [...this.#widgets.values()];
    const named = widgets.find((widget) => Object.keys(widget.settings).some((name) => given.has(name)));
    /** Resolves once every figure is drawn. */
    this.drawn = Promise.all(widgets.map((widget) => widget.refresh()));
    /** The widget that a link is about, unless the page starts with it. */
    this.start = named === widgets[0] ? null : named?.element;
    this.#cell = new Cell(lab, words.cell);
    const ideas = words.ideas.flatMap((idea) => [html("h3", {}, idea.title), prose("p", idea.text)]);
    const questions = words.questions.map((question) => this.#question(question));
    this.sections = [
      ...widgets.map((widget) => widget.element),
      html(
        "div",
        { class: "reading" },
        html("section", { class: "ideas" }, html("h2", {}, text.page.ideas), ideas),
        html(
          "section",
          {},
          html("h2", {}, text.page.questions),
          html("ol", { class: "questions" }, questions),
        ),
      ),
      this.#cell.element,
    ];
  }

  changedSettings() {
    return [...this.#widgets.values()].flatMap((widget) => widget.changedSettings());
  }

  close() {
    this.#widgets.forEach((widget) => widget.close());
    this.#cell.close();
  }

  #question({ ask, answer, scene, settings }) {
    const setUp = () => this.#widgets.get(scene).setUp(new URLSearchParams(settings));
    return html(
      "li",
      {},
      prose("p", ask),
      html("button", { class: "link", onclick: setUp }, `↑ ${text.page.set_up}`),
      html("details", {}, html("summary", {}, text.page.answer), prose("p", answer)),
    );
  }
}
