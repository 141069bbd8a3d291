// The lesson's Python cell. Each run has a Python of its own, so it inherits nothing and holds up nothing.
import { html, icon } from "./dom.js";
import { Python } from "./python/python.js";
import { site } from "./site.js";
import { keep, recall } from "./storage.js";
import { prose, text } from "./text.js";

const STOPPED = new Error("stopped");

/** Loads after each run, while the learner reads and edits. */
let nextPython;

export class Cell {
  #editor;
  #python;
  #button = html("button", {
    class: "button primary",
    onclick: () => (this.#python ? this.close() : this.#run()),
  });
  #status = html("span", { role: "status" });
  #output = html("pre", { class: "output", tabindex: 0, "aria-label": text.page.output });
  #error = html("pre", { class: "output error", tabindex: 0, "aria-label": text.page.error });
  #advice = html("div", { class: "advice", role: "status" });

  constructor(lab, { task, code }) {
    const { editor, restore } = editable(`cell ${lab}`, code.trimEnd());
    this.#editor = editor;
    editor.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.shiftKey)) return;
      event.preventDefault();
      if (!this.#python) this.#run();
    });
    this.#show(text.page.run_hint);
    this.element = html(
      "section",
      { class: "cell" },
      html("h2", {}, text.page.cell),
      prose("p", task),
      editor,
      html("div", { class: "actions" }, this.#button, this.#status, restore),
      [this.#output, this.#error, this.#advice],
    );
  }

  close() {
    this.#python?.stop(STOPPED);
  }

  #show(status, action = text.page.run) {
    this.#button.replaceChildren(icon(this.#python ? "stop" : "play"), this.#python ? text.page.stop : action);
    this.#status.textContent = status;
  }

  async #run() {
    for (const part of [this.#output, this.#error, this.#advice]) part.replaceChildren();
    this.#python = nextPython?.hasEnded === false ? nextPython : new Python();
    this.#show(text.page.starting);
    try {
      const failure = await this.#python.ask({ code: this.#editor.value }, ({ event, output, isCut }) => {
        if (event === "start") this.#show(text.page.running);
        else this.#output.append(output, isCut ? `\n${text.page.output_cut}` : "");
      });
      if (failure) this.#explain(failure.traceback, failure.needsEstimators && text.page.only_methods);
      this.#finish(failure ? text.page.failed : text.page.done);
    } catch (error) {
      if (error === STOPPED) return this.#finish(text.page.stopped);
      const mayBeOffline = site.is_served && site.python.is_remote;
      this.#explain(error.message, mayBeOffline ? text.page.offline_cells : text.page.python_failed);
      this.#python = null;
      this.#show(text.page.not_started, text.page.try_again);
    }
  }

  #explain(error, advice) {
    this.#error.append(error);
    this.#error.scrollTop = this.#error.scrollHeight;
    if (advice) this.#advice.append(prose("p", advice));
  }

  #finish(status) {
    this.#python.stop();
    [this.#python, nextPython] = [null, new Python()];
    this.#show(status);
  }
}

/** An editor that keeps its edits, and a button that goes to the example and back to them. */
function editable(name, example) {
  const editor = html("textarea", {
    class: "code",
    "aria-label": text.page.code,
    wrap: "off",
    spellcheck: "false",
    autocapitalize: "off",
    autocorrect: "off",
    oninput: () => change({ edited: editor.value, isRestored: false }),
  });
  const restore = html("button", {
    class: "link",
    onclick: () => change({ ...state, isRestored: !state.isRestored }),
  });
  let state;

  function change(newState) {
    keep(name, (state = newState));
    const code = state.isRestored ? example : (state.edited ?? example);
    if (editor.value !== code) editor.value = code;
    editor.rows = code.split("\n").length + 1;
    restore.textContent = state.isRestored ? text.page.undo_restore : text.page.restore;
    restore.disabled = state.edited === undefined;
  }

  change(recall(name) ?? {});
  return { editor, restore };
}
