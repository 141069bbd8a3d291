// A control is made from (widget, setting's name, its words), and has an `element` and an `update`.
import { WRITE_INTERVAL } from "./address.js";
import { hasMovedSideways } from "./charts/drag.js";
import { html, icon } from "./dom.js";
import { phrase, short, text } from "./text.js";

/** A slider jumps to a finger that lands on it, so that counts only once the finger is not scrolling. */
function onSlide(input, accept, undo) {
  let touch;
  const settle = (outcome) => {
    touch = null;
    outcome();
  };
  input.addEventListener("input", () => touch || accept());
  input.addEventListener("pointerdown", (event) => (touch = event.pointerType === "mouse" ? null : event));
  input.addEventListener("pointermove", (event) => touch && hasMovedSideways(touch, event) && settle(accept));
  input.addEventListener("pointerup", () => touch && settle(accept));
  input.addEventListener("pointercancel", () => settle(undo));
}

function range(widget, name, words) {
  const { low, step } = widget.bounds[name];
  const input = html("input", { type: "range", id: name, name, min: low, step });
  onSlide(input, () => widget.set(name, input.value), update);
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
      // No faster than the address can follow.
      const delay = Math.max(pace(widget.settings), WRITE_INTERVAL);
      await Promise.all([drawn, new Promise((resolve) => setTimeout(resolve, delay))]);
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

function optionGroup(words, inputs) {
  const option = (input) =>
    html("label", {}, input, html("span", {}, phrase(words.options?.[input.value] ?? input.value)));
  return html(
    "fieldset",
    { class: "control" },
    html("legend", { class: "label" }, words.label),
    html("div", { class: "options" }, inputs.map(option)),
  );
}

export function choice(widget, name, words, choose = (value) => widget.set(name, value)) {
  const inputs = widget.bounds[name].options.map((value) =>
    html("input", { type: "radio", name, value, onchange: () => choose(value) }),
  );
  const update = () => inputs.forEach((input) => (input.checked = input.value === widget.settings[name]));
  return { element: optionGroup(words, inputs), update };
}

export function subset(widget, name, words) {
  const checked = () => inputs.flatMap((input) => (input.checked ? input.value : []));
  const inputs = widget.bounds[name].members.map((value) =>
    html("input", { type: "checkbox", name, value, onchange: () => widget.set(name, checked().join("-")) }),
  );
  const isChosen = (input) => widget.settings[name].split("-").includes(input.value);
  const update = () => inputs.forEach((input) => (input.checked = isChosen(input)));
  return { element: optionGroup(words, inputs), update };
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
