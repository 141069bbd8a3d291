// A scene on the page: controls, readouts, figures, and the loop that keeps them in step with Python.
//
// A view gives `controls` by setting, `readouts(frame, say)`, `story(frame, say)`, and `figures` by name.
// A figure is a function of (frame, width, say) that returns a Plot, or any { element }.
import { nearestAllowed } from "./address.js";
import { html } from "./dom.js";
import { fetchFrame } from "./engine.js";
import { site } from "./site.js";
import { phrase, text } from "./text.js";

export class Widget {
  #scene;
  #view;
  #words;
  #onChange;
  #controls;
  #figures;
  #frame;
  #catchingUp;
  #readouts = html("dl", { class: "readouts" });
  #story = html("p", { class: "story", role: "status" });
  #notice = html("p", { class: "notice", role: "status" }, site.python && text.page.loading);
  #progress = html("progress", { "aria-label": text.page.working, value: 0 });
  #resizing = new ResizeObserver(() => requestAnimationFrame(() => this.#redrawIfResized()));
  #width;

  /** The tighter upper bounds that the last frame put on some settings. */
  limits = {};
  isOpen = true;

  constructor(scene, view, words, given, onChange) {
    [this.#scene, this.#view, this.#words, this.#onChange] = [scene, view, words, onChange];
    this.bounds = site.scenes[scene];
    this.settings = this.#allowed(given);
    this.#controls = Object.entries(view.controls).map(([name, make]) =>
      make(this, name, words.controls[name]),
    );
    this.#figures = Object.keys(view.figures).map((name) => this.#figure(name));
    const controls = html(
      "div",
      { class: "controls" },
      this.#controls.map((control) => control.element),
    );
    const figures = html(
      "div",
      { class: "figures" },
      this.#figures.map((figure) => figure.element),
    );
    this.element = html(
      "section",
      { class: "widget is-empty", "data-scene": scene, "aria-label": words.title, tabindex: -1 },
      words.heading && html("h2", {}, words.heading),
      html(
        "div",
        { class: "panel" },
        controls,
        this.#progress,
        this.#notice,
        this.#readouts,
        figures,
        this.#story,
      ),
    );
    this.#resizing.observe(this.element);
    this.#refresh();
  }

  changedSettings() {
    return Object.entries(this.settings).filter(([name, value]) => value !== this.bounds[name].default);
  }

  highest(name) {
    return this.limits[name] ?? this.bounds[name].high;
  }

  /** Resolves once the figures show the newest settings. */
  set(name, value) {
    const allowed = nearestAllowed(this.bounds[name], value);
    return allowed === this.settings[name]
      ? this.#catchingUp
      : this.#change({ ...this.settings, [name]: allowed });
  }

  setUp(given) {
    this.#controls.forEach((control) => control.pause?.());
    this.#change(this.#allowed(given));
    this.element.focus({ preventScroll: true });
    this.element.scrollIntoView({ block: "start" });
  }

  close() {
    this.isOpen = false;
    this.#resizing.disconnect();
  }

  #allowed(given) {
    const entries = Object.entries(this.bounds).map(([name, bounds]) => [
      name,
      nearestAllowed(bounds, given.get(name)),
    ]);
    return Object.fromEntries(entries);
  }

  #change(settings) {
    this.settings = settings;
    this.#onChange();
    return this.#refresh();
  }

  #refresh() {
    this.#controls.forEach((control) => control.update());
    return (this.#catchingUp ??= this.#catchUp());
  }

  // One request at a time, always for the newest settings: answers cannot cross, and a drag queues nothing.
  async #catchUp() {
    this.element.setAttribute("aria-busy", "true");
    try {
      let asked;
      do {
        asked = this.settings;
        const frame = await fetchFrame(this.#scene, asked);
        if (!this.isOpen) return;
        this.#frame = frame;
        if (asked === this.settings) this.#limit(frame.limits ?? {});
        this.#draw();
      } while (asked !== this.settings || this.#frame.progress < 1);
      this.element.classList.remove("has-failed");
    } catch (error) {
      this.#fail(error);
    } finally {
      this.#catchingUp = null;
      this.element.setAttribute("aria-busy", "false");
    }
  }

  #limit(limits) {
    this.limits = limits;
    for (const [name, highest] of Object.entries(limits))
      this.set(name, Math.min(this.settings[name], highest));
    this.#controls.forEach((control) => control.update());
  }

  #fail(error) {
    this.#controls.forEach((control) => control.pause?.());
    this.element.classList.add("has-failed");
    const advice = site.python ? text.page.python_failed : text.page.server_failed;
    this.#notice.replaceChildren(advice, html("small", {}, error.message));
  }

  #say = (key, values) => phrase(this.#words.say[key], values);

  #draw() {
    const frame = this.#frame;
    this.element.classList.remove("is-empty");
    this.element.dataset.layout = this.#view.layout?.(frame) ?? this.#scene;
    this.#progress.value = frame.progress;
    const readout = ([name, value]) =>
      html(
        "div",
        {},
        html("dt", {}, this.#words.readouts[name]),
        html("dd", { "data-readout": name }, value),
      );
    this.#readouts.replaceChildren(...Object.entries(this.#view.readouts(frame, this.#say)).map(readout));
    this.#story.textContent = this.#view.story(frame, this.#say);
    this.#width = this.element.clientWidth;
    const widths = this.#figures.map((figure) => figure.body.clientWidth);
    this.#figures.forEach((figure, index) => figure.draw(frame, widths[index]));
  }

  #redrawIfResized() {
    if (this.isOpen && this.#frame && this.#width !== this.element.clientWidth) this.#draw();
  }

  #figure(name) {
    const caption = html("figcaption", {}, this.#words.figures[name]);
    const body = html("div", { class: "drawing" });
    const legend = html("ul", { class: "legend" });
    const key = ([style, label]) => html("li", {}, html("i", { class: style }), this.#say(label));
    let drawing;

    const draw = (frame, width) => {
      drawing = this.#view.figures[name](frame, width, this.#say);
      if (drawing.caption) caption.replaceChildren(...[drawing.caption].flat());
      if (drawing.element instanceof SVGElement)
        drawing.element.setAttribute("aria-label", caption.textContent);
      body.classList.toggle("is-draggable", Boolean(drawing.drags));
      body.replaceChildren(drawing.element);
      legend.replaceChildren(...(drawing.legend ?? []).map(key));
    };
    const drag = (event) => this.set(drawing.drags, drawing.xAt(event.clientX));
    body.addEventListener("pointerdown", (event) => {
      if (!drawing?.drags || event.button !== 0) return;
      body.setPointerCapture(event.pointerId);
      // A finger may be about to scroll, so only its sideways moves count.
      if (event.pointerType !== "touch") drag(event);
    });
    body.addEventListener("pointermove", (event) => body.hasPointerCapture(event.pointerId) && drag(event));
    return { element: html("figure", { "data-figure": name }, caption, body, legend), body, draw };
  }
}
