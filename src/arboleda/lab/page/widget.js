// A scene on the page: controls, readouts, figures, and the loop that keeps them in step with Python.
//
// A view gives `controls` by setting, `readouts(frame, say)`, `story(frame, say)`, and `figures` by name.
// A figure is a function of (frame, width, say) that returns a Plot, or any { element }.
import { nearestAllowed } from "./address.js";
import { Figure } from "./charts/figure.js";
import { html } from "./dom.js";
import { fetchFrame } from "./frames.js";
import { site } from "./site.js";
import { phrase, prose, text } from "./text.js";

export class Widget {
  #scene;
  #view;
  #words;
  #listeners;
  #controls;
  #figures;
  #frame;
  #catchingUp;
  #readouts = html("dl", { class: "readouts" });
  #story = html("p", { class: "story", role: "status" });
  #notice = html("p", { class: "notice", role: "status" }, !site.is_served && text.page.loading);
  #progress = html("progress", { "aria-label": text.page.working, value: 0 });
  #resizing = new ResizeObserver(() => requestAnimationFrame(() => this.#redrawIfResized()));
  #width;

  /** The tighter upper bounds that the last frame put on some settings. */
  limits = {};
  isOpen = true;

  /** It draws nothing until `refresh` is called. `listeners` are { onChange, onRetry }. */
  constructor(scene, view, words, given, listeners) {
    [this.#scene, this.#view, this.#words, this.#listeners] = [scene, view, words, listeners];
    this.bounds = site.scenes[scene];
    this.settings = this.#allowed(given);
    this.#controls = Object.entries(view.controls).map(([name, make]) =>
      make(this, name, words.controls[name]),
    );
    this.#figures = Object.keys(view.figures).map((name) => new Figure(name, words.figures[name], this));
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
      words.intro && prose("p", words.intro, { class: "intro" }),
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

  refresh() {
    this.#controls.forEach((control) => control.update());
    return (this.#catchingUp ??= this.#catchUp());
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
    this.#listeners.onChange();
    return this.refresh();
  }

  // One request at a time, always for the newest settings: answers cannot cross, and a drag queues nothing.
  async #catchUp() {
    this.element.setAttribute("aria-busy", "true");
    if (!site.is_served) this.#notice.textContent = text.page.loading;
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
    const advice = site.is_served ? text.page.server_failed : text.page.python_failed;
    const retry = html("button", { class: "button", onclick: this.#listeners.onRetry }, text.page.try_again);
    this.#notice.replaceChildren(advice, html("small", {}, error.message), retry);
  }

  #say = (key, values) => phrase(this.#words.say[key], values);

  #draw() {
    const frame = this.#frame;
    this.element.classList.remove("is-empty", "has-failed");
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
    const widths = this.#figures.map((figure) => figure.width);
    this.#figures.forEach((figure, index) =>
      figure.show(this.#view.figures[figure.name](frame, widths[index], this.#say), this.#say),
    );
  }

  #redrawIfResized() {
    if (this.isOpen && this.#frame && this.#width !== this.element.clientWidth) this.#draw();
  }
}
