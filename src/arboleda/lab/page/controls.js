// A control is made from (bench, setting's name, its words), and has an `element` and an `update`.
import { html, icon } from "./dom.js";
import { phrase, short, text } from "./text.js";

function range(bench, name, words) {
  const { low, step } = bench.bounds[name];
  const input = html("input", { type: "range", id: name, name, min: low, step });
  input.addEventListener("input", () => bench.set(name, input.value));
  const shown = html("b", { "aria-hidden": "true" });
  function update() {
    input.max = Math.max(bench.highest(name), bench.settings[name]);
    input.value = bench.settings[name];
    input.style.setProperty("--filled", (input.value - low) / (input.max - low));
    shown.textContent = phrase(words.value ?? "{value}", { value: short(bench.settings[name]) });
    input.setAttribute("aria-valuetext", shown.textContent);
  }
  const label = html("div", { class: "label" }, html("label", { for: name }, words.label), shown);
  return { element: html("div", { class: "range" }, label, input), update };
}

export function slider(bench, name, words) {
  const { element, update } = range(bench, name, words);
  return { element: html("div", { class: "control slider" }, element), update };
}

/** A slider with buttons to step and play. `pace(settings)` is the milliseconds that a step lasts. */
export const stepper = (pace) => (bench, name, words) => {
  const { low, step } = bench.bounds[name];
  const { element, update } = range(bench, name, words);
  const isAtEnd = () => bench.settings[name] >= bench.highest(name);
  const move = (steps) => bench.set(name, Math.min(bench.settings[name] + steps * step, bench.highest(name)));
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
    let drawn = isAtEnd() ? bench.set(name, low) : move(1);
    while (true) {
      await Promise.all([drawn, new Promise((resolve) => setTimeout(resolve, pace(bench.settings)))]);
      if (playing !== token) return;
      if (isAtEnd() || !bench.isOpen) return pause();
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

export function choice(bench, name, words) {
  const inputs = bench.bounds[name].options.map((value) =>
    html("input", { type: "radio", name, value, onchange: () => bench.set(name, value) }),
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
    update: () => inputs.forEach((input) => (input.checked = input.value === bench.settings[name])),
  };
}

/** A button that moves on to the next seed. */
export function reseed(bench, name, words) {
  const { low, high } = bench.bounds[name];
  const shown = html("b");
  const onclick = () => bench.set(name, bench.settings[name] < high ? bench.settings[name] + 1 : low);
  return {
    element: html(
      "div",
      { class: "control" },
      html("div", { class: "label" }, words.label, shown),
      html("button", { class: "button", name, onclick }, words.button),
    ),
    update: () => (shown.textContent = bench.settings[name]),
  };
}
