// A caption, a drawing and its legend.
import { html } from "../dom.js";
import { listenForDrags } from "./drag.js";

export class Figure {
  #caption;
  #body = html("div", { class: "drawing" });
  #legend = html("ul", { class: "legend" });
  #drawing;

  constructor(name, caption, widget) {
    this.name = name;
    this.#caption = html("figcaption", {}, caption);
    this.element = html("figure", { "data-figure": name }, this.#caption, this.#body, this.#legend);
    listenForDrags(this.#body, () => this.#drawing, widget);
  }

  get width() {
    return this.#body.clientWidth;
  }

  /** A drawing has an `element`, and may have a `caption`, a `legend`, and what `drag.js` looks for. */
  show(drawing, say) {
    const { element, caption, legend = [], drags, grip } = (this.#drawing = drawing);
    if (caption) this.#caption.replaceChildren(...[caption].flat());
    if (element instanceof SVGElement) element.setAttribute("aria-label", this.#caption.textContent);
    this.#body.classList.toggle("is-draggable", Boolean(drags) && !grip);
    this.#body.replaceChildren(element, grip ?? "");
    const key = ([style, label]) => html("li", {}, html("i", { class: style }), say(label));
    this.#legend.replaceChildren(...legend.map(key));
  }
}
