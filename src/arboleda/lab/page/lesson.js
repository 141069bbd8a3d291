// One lab: its widgets, explanation, questions and cell.
import { writeSettings } from "./address.js";
import { Widget } from "./widget.js";
import { Cell } from "./cell.js";
import { html } from "./dom.js";
import { prose, text } from "./text.js";
import { adaboost } from "./views/adaboost.js";
import { floor, jury } from "./views/averaging.js";
import { bagging } from "./views/bagging.js";
import { strength } from "./views/strength.js";
import { bootstrap, cut } from "./views/tree.js";

/** Each lab's views, by the names of their scenes. */
export const LABS = {
  tree: { cut, bootstrap },
  averaging: { jury, floor },
  bagging: { bagging },
  adaboost: { adaboost },
  strength: { strength },
};

export class Lesson {
  #widgets = new Map();
  #cell;

  constructor(lab, given) {
    const words = text[lab];
    const remember = () => writeSettings(lab, this.changedSettings());
    for (const [scene, view] of Object.entries(LABS[lab])) {
      this.#widgets.set(scene, new Widget(scene, view, words.scenes[scene], given, remember));
    }
    this.#cell = new Cell(lab, words.cell);
    const ideas = words.ideas.flatMap((idea) => [html("h3", {}, idea.title), prose("p", idea.text)]);
    const questions = words.questions.map((question) => this.#question(question));
    this.sections = [
      ...[...this.#widgets.values()].map((widget) => widget.element),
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
