// A control is made from (widget, setting's name, its words), and has an `element` and an `update`.
import { html, icon } from "./dom.js";
import { phrase, short, text } from "./text.js";

function range(widget, name, words) {
  const { low, step } = widget.bounds[name];
  const input = html("input", { type: "range", id: name, name, min: low, step });
  input.addEventListener("input", () => widget.set(name, input.value));
  const shown = html("b", { "aria-hidden": "true" });
  function update() {
    input.max = Math.max(widget.highest(name), widget.settings[name]);
    input.value = widget.settings[name];
    input.style.setProperty("--filled", (input.value - low) / (input.max - low));
    shown.textContent = phrase(words.value ?? "{value}", { value: short(widget.settings[name]) });
    input.setAttribute("aria-valuetext", shown.textContent);
  }
  const label = html("div", { class: "label" }, html("label", { for: name }, words.label), shown);
  return { element: html("div", { class: "range" }, label, input), update };
}

export function slider(widget, name, words) {
  const { element, update } = range(widget, name, words);
  return { element: html("div", { class: "control slider" }, element), update };
}

/** A slider with buttons to step and play. `pace(settings)` is the milliseconds that a step lasts. */
export const stepper = (pace) => (widget, name, words) => {
  const { low, step } = widget.bounds[name];
  const { element, update } = range(widget, name, words);
  const isAtEnd = () => widget.settings[name] >= widget.highest(name);
  const move = (steps) => widget.set(name, Math.min(widget.settings[name] + steps * step, widget.highest(name)));
  const toggle = html("button", { class: "round primary", onclick: () => (playing ? pause() : play()) });
  let playing;

  function setPlaying(token) {
    playing = token;
    toggle.title = toggle.ariaLabel = playing ? text.page.pause : text.page.play;
    toggle.replaceChildren(icon(playing ? "pause" : "play"));
  }
  const pause = () => setPlaying(null);

  async function play() {
    const token = Symbol();
    setPlaying(token);
    let drawn = isAtEnd() ? widget.set(name, low) : move(1);
    while (true) {
      await Promise.all([drawn, new Promise((resolve) => setTimeout(resolve, pace(widget.settings)))]);
      if (playing !== token) return;
      if (isAtEnd() || !widget.isOpen) return pause();
      drawn = move(1);
    }
  }

  function stepButton(direction, steps) {
    const button = html("button", { class: "round", onclick: pause }, icon(direction));
    button.addEventListener("click", () => move(steps));
    button.title = button.ariaLabel = text.page[direction];
    return button;
  }

  pause();
  element.addEventListener("input", pause);
  const buttons = html("div", { class: "buttons" }, stepButton("back", -1), toggle, stepButton("next", 1));
  return { element: html("div", { class: "control stepper" }, buttons, element), update, pause };
};

export function choice(widget, name, words) {
  const inputs = widget.bounds[name].options.map((value) =>
    html("input", { type: "radio", name, value, onchange: () => widget.set(name, value) }),
  );
  const option = (input) =>
    html("label", {}, input, html("span", {}, words.options?.[input.value] ?? input.value));
  return {
    element: html(
      "fieldset",
      { class: "control" },
      html("legend", { class: "label" }, words.label),
      html("div", { class: "options" }, inputs.map(option)),
    ),
    update: () => inputs.forEach((input) => (input.checked = input.value === widget.settings[name])),
  };
}

/** A button that moves on to the next seed. */
export function reseed(widget, name, words) {
  const { low, high } = widget.bounds[name];
  const shown = html("b");
  const onclick = () => widget.set(name, widget.settings[name] < high ? widget.settings[name] + 1 : low);
  return {
    element: html(
      "div",
      { class: "control" },
      html("div", { class: "label" }, words.label, shown),
      html("button", { class: "button", name, onclick }, words.button),
    ),
    update: () => (shown.textContent = widget.settings[name]),
  };
}
