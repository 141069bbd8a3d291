// The lesson's Python cell. It has a worker of its own, so an endless loop holds up nothing else.
import { html, icon } from "./dom.js";
import { Python } from "./engine.js";
import { site } from "./site.js";
import { prose, text } from "./text.js";

const STOPPED = new Error("stopped");
const edits = new Map();
let python;

export class Cell {
  #editor;
  #button = html("button", {
    class: "button primary",
    onclick: () => (this.#isRunning ? this.close() : this.#run()),
  });
  #status = html("span", { role: "status" });
  #output = html("pre", { class: "output", tabindex: 0, "aria-label": text.page.output });
  #isRunning = false;

  constructor(lab, { task, code }) {
    const parts = site.python ? this.#editable(lab, code.trimEnd()) : this.#listing(code.trimEnd());
    this.element = html(
      "section",
      { class: "cell" },
      html("h2", {}, text.page.cell),
      prose("p", task),
      parts,
    );
  }

  close() {
    if (this.#isRunning) python.stop(STOPPED);
  }

  #listing(code) {
    return [
      html("pre", { class: "code", tabindex: 0 }, code),
      prose("p", text.page.cell_served, { class: "aside" }),
    ];
  }

  #editable(lab, code) {
    const editor = (this.#editor = html("textarea", {
      class: "code",
      "aria-label": text.page.code,
      wrap: "off",
      spellcheck: "false",
      autocapitalize: "off",
      autocorrect: "off",
    }));
    const fit = () => (editor.rows = editor.value.split("\n").length + 1);
    const load = () => {
      editor.value = edits.get(lab) ?? code;
      fit();
    };
    editor.addEventListener("input", () => edits.set(lab, editor.value) && fit());
    editor.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.shiftKey)) return;
      event.preventDefault();
      if (!this.#isRunning) this.#run();
    });
    load();
    this.#show(false, text.page.run_hint);
    const restore = html(
      "button",
      { class: "link", onclick: () => edits.delete(lab) && load() },
      text.page.restore,
    );
    return [editor, html("div", { class: "actions" }, this.#button, this.#status, restore), this.#output];
  }

  #show(isRunning, status) {
    this.#isRunning = isRunning;
    this.#button.replaceChildren(
      icon(isRunning ? "stop" : "play"),
      isRunning ? text.page.stop : text.page.run,
    );
    this.#status.textContent = status;
  }

  async #run() {
    this.#output.replaceChildren();
    this.#show(true, text.page.starting);
    python ??= new Python();
    try {
      const succeeded = await python.ask({ code: this.#editor.value }, ({ event, output, isCut }) => {
        if (event === "start") this.#show(true, text.page.running);
        else this.#output.append(output, isCut ? `\n${text.page.output_cut}` : "");
      });
      this.#show(false, succeeded ? text.page.done : text.page.failed);
    } catch (error) {
      python.stop(error);
      python = null;
      if (error !== STOPPED) this.#output.append(error.message);
      this.#show(false, error === STOPPED ? text.page.stopped : text.page.python_failed);
    }
  }
}
