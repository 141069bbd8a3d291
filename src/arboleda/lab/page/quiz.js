import { linkTo } from "./address.js";
import { html, table } from "./dom.js";
import { keep, recall } from "./storage.js";
import { phrase, prose, text } from "./text.js";

/** The option chosen for each question. It outlives a visit to a lab, a change of language and a reload. */
const chosen = new Map(recall("quiz"));

export function quiz() {
  const words = text.quiz;
  const [head, ...families] = words.families;
  const score = html("p", { class: "score", role: "status" });
  const questions = words.questions.map((question, index) => questionCard(question, index, update));

  function update() {
    keep("quiz", [...chosen]);
    questions.forEach((question) => question.update());
    const right = [...chosen].filter(([index, option]) => words.questions[index]?.right === option).length;
    score.textContent = phrase(words.score, { right, answered: chosen.size, total: questions.length });
  }

  function startAgain() {
    chosen.clear();
    update();
    questions[0].element.querySelector("button").focus();
  }

  update();
  return html(
    "div",
    { class: "quiz" },
    html(
      "ol",
      {},
      questions.map((question) => question.element),
    ),
    html(
      "div",
      { class: "actions" },
      score,
      html("button", { class: "button", onclick: startAgain }, words.again),
    ),
    html("details", {}, html("summary", {}, words.summary), table(head, families, null, true)),
  );
}

function questionCard({ ask, options, right, why, lab, settings }, index, onAnswer) {
  const buttons = options.map((option, number) => {
    const onclick = () => chosen.has(index) || (chosen.set(index, number) && onAnswer());
    return prose("button", option, { class: "option", onclick });
  });
  const verdict = html("div", { class: "verdict", role: "status" });
  let shown = null;

  function update() {
    const answer = chosen.get(index);
    if (answer === shown) return;
    shown = answer;
    const isAnswered = answer !== undefined;
    buttons.forEach((button, number) => {
      button.ariaDisabled = String(isAnswered);
      button.classList.toggle("is-right", isAnswered && number === right);
      button.classList.toggle("is-wrong", number === answer && number !== right);
    });
    if (!isAnswered) return verdict.replaceChildren();
    const review = html("a", { href: linkTo(lab, settings) }, `${text[lab].name} →`);
    verdict.replaceChildren(
      html("b", {}, answer === right ? text.quiz.right : text.quiz.wrong),
      " ",
      prose("span", why),
      " ",
      review,
    );
  }

  return { element: html("li", {}, html("fieldset", {}, prose("legend", ask), buttons), verdict), update };
}
