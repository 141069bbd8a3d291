import { readAddress, writeAddress } from "./address.js";
import { html } from "./dom.js";
import { LABS, Lesson } from "./lesson.js";
import { restorePlace, savePlace } from "./place.js";
import { quiz } from "./quiz.js";
import { site } from "./site.js";
import { chooseLanguage, chosenTag, language, languages, prose, text } from "./text.js";

const PAGES = [...Object.keys(LABS), "quiz"];
let page, lesson;

function header() {
  const link = (name, index) =>
    html(
      "a",
      {
        href: `#${name}`,
        "aria-current": name === page && "page",
        // Following a link to this lab would reset its controls.
        onclick: (event) => name === page && event.preventDefault(),
      },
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
    html("p", {}, site.is_served ? text.page.runs_on_server : text.page.runs_in_browser),
    next && html("a", { class: "button", href: `#${next}` }, `${text.page.next_lab}: ${text[next].name} →`),
  );
}

const updateAddress = () => writeAddress(chosenTag, page, lesson?.changedSettings());

function show(given) {
  lesson?.close();
  lesson = page in LABS ? new Lesson(page, given, updateAddress) : null;
  document.title = `${text[page].name} · Arboleda`;
  const heading = html(
    "div",
    { class: "heading" },
    html("h1", { tabindex: -1 }, text[page].title),
    prose("p", text[page].lede),
  );
  document.body.replaceChildren(header(), html("main", {}, heading, lesson?.sections ?? quiz()), footer());
  restorePlace(lesson?.drawn, lesson?.start);
  updateAddress();
}

function followAddress() {
  const address = readAddress();
  page = PAGES.includes(address.page) ? address.page : PAGES[0];
  show(address.given);
}

function switchLanguage(code) {
  savePlace();
  chooseLanguage(code);
  show(new URLSearchParams(lesson?.changedSettings()));
  document.querySelector(`.languages [lang=${code}]`).focus();
}

// Links, Back and Forward all come here. They change the lab, and the reader keeps their language.
addEventListener("popstate", () => {
  savePlace();
  followAddress();
  document.querySelector("h1").focus({ preventScroll: true });
});
chooseLanguage(readAddress().lang);
followAddress();
