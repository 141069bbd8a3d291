import { readAddress, writeLanguage } from "./address.js";
import { html } from "./dom.js";
import { LABS, Lesson } from "./lesson.js";
import { quiz } from "./quiz.js";
import { site } from "./site.js";
import { chooseLanguage, language, languages, prose, text } from "./text.js";

const PAGES = [...Object.keys(LABS), "quiz"];
let page, lesson;

function header() {
  const link = (name, index) =>
    html(
      "a",
      { href: `#${name}`, "aria-current": name === page && "page" },
      html("span", { class: "number" }, name in LABS ? index + 1 : "?"),
      html("span", { class: "name" }, text[name].name),
    );
  const choice = (code) =>
    html(
      "button",
      {
        lang: code,
        "aria-label": site.texts[code].page.language,
        "aria-pressed": String(code === language),
        onclick: () => switchLanguage(code),
      },
      code.toUpperCase(),
    );
  return html(
    "header",
    {},
    html("span", { class: "brand" }, html("img", { src: "grove.svg", alt: "" }), "Arboleda"),
    html("nav", { "aria-label": text.page.labs }, PAGES.map(link)),
    html("div", { class: "languages" }, languages.map(choice)),
  );
}

function footer() {
  const next = PAGES[PAGES.indexOf(page) + 1];
  return html(
    "footer",
    {},
    html("p", {}, site.python ? text.page.runs_in_browser : text.page.runs_on_server),
    next && html("a", { class: "button", href: `#${next}` }, `${text.page.next_lab}: ${text[next].name} →`),
  );
}

function show(given) {
  lesson?.close();
  lesson = page in LABS ? new Lesson(page, given) : null;
  document.title = `${text[page].name} · Arboleda`;
  const heading = html(
    "div",
    { class: "heading" },
    html("h1", { tabindex: -1 }, text[page].title),
    prose("p", text[page].lede),
  );
  document.body.replaceChildren(header(), html("main", {}, heading, lesson?.sections ?? quiz()), footer());
}

function followAddress() {
  const address = readAddress();
  page = PAGES.includes(address.page) ? address.page : PAGES[0];
  chooseLanguage(address.lang);
  show(address.given);
}

function switchLanguage(code) {
  writeLanguage(code);
  chooseLanguage(code);
  show(new URLSearchParams(lesson?.changedSettings()));
  document.querySelector(`.languages [lang=${code}]`).focus();
}

addEventListener("hashchange", () => {
  followAddress();
  scrollTo(0, 0);
  document.querySelector("h1").focus({ preventScroll: true });
});
followAddress();
