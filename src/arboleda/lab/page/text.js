// The current language's texts, and numbers as its readers write them.
import { html } from "./dom.js";
import { site } from "./site.js";

export const languages = Object.keys(site.texts);
/** `language` names the texts, as "es". `chosenTag` is what the address holds, which may be "es-MX". */
export let language, chosenTag, text;
let locale, formats;

const languageOf = (tag) => tag.split("-")[0];

function canonical(tag) {
  try {
    return Intl.getCanonicalLocales(tag.replaceAll("_", "-"));
  } catch {
    return [];
  }
}

export function chooseLanguage(wanted) {
  const [given, preferred] = [canonical(wanted ?? ""), navigator.languages.flatMap(canonical)];
  language = [...given, ...preferred, "en"].map(languageOf).find((code) => languages.includes(code));
  text = site.texts[language];
  chosenTag = given.find((tag) => languageOf(tag) === language) ?? language;
  // Mexico writes 0.5 and Spain 0,5, so a region counts: the address's, or else the browser's.
  locale = [chosenTag, ...preferred].find((tag) => tag.startsWith(`${language}-`)) ?? language;
  formats = new Map();
  document.documentElement.lang = language;
}

function format(value, style, fewest, most) {
  if (value == null) return "—";
  const key = [style, fewest, most].join();
  if (!formats.has(key)) {
    const digits = { minimumFractionDigits: fewest, maximumFractionDigits: most };
    formats.set(key, new Intl.NumberFormat(locale, { style, useGrouping: false, signDisplay: "negative", ...digits }));
  }
  return formats.get(key).format(value).replace("-", "−");
}

export const fixed = (value, digits = 0) => format(value, "decimal", digits, digits);
export const short = (value) => format(value, "decimal", 0, 3);
export const percent = (value, digits = 0) => format(value, "percent", digits, digits);
export const listed = (items) => new Intl.ListFormat(locale).format(items);

/** Texts are written with decimal points, which only code keeps, and with {name} for each value. */
export function phrase(template, values = {}) {
  const mark = fixed(0.5, 1)[1];
  const local = template.replace(/<code>.*?<\/code>|(\d)\.(?=\d)/g, (code, digit) => (digit ? digit + mark : code));
  return local.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** An element that holds one of the lessons' own texts, which may have inline HTML. */
export function prose(tag, template, attributes = {}) {
  return Object.assign(html(tag, attributes), { innerHTML: phrase(template) });
}
