// The reader's place in each entry of the history: how far down, and which answers are open.
// The browser cannot restore it, as a page has its full height only once its figures have come.
import { keep, recall } from "./storage.js";

history.scrollRestoration = "manual";
let entry, waiting;

const answers = () => [...document.querySelectorAll("details")];

export function savePlace() {
  keep(`place ${entry}`, { top: scrollY, open: answers().map((answer) => answer.open) });
}

/** Go to where the reader left this entry. If it is new, go to the element `start`, or else to the top. */
export async function restorePlace(drawn, start) {
  entry = history.state?.entry ?? Math.random();
  history.replaceState({ entry }, "");
  const place = recall(`place ${entry}`);
  answers().forEach((answer, index) => (answer.open = place?.open[index]));
  const scroll = () => (start && !place ? start.scrollIntoView() : scrollTo(0, place?.top ?? 0));
  scroll();
  const ticket = (waiting = Symbol());
  await drawn;
  if (waiting === ticket && (start || place?.top)) scroll();
}

// A reader who has moved on is not pulled back.
for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => (waiting = null));
addEventListener("pagehide", savePlace);
