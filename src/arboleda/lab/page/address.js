// The address holds the state: ?lang=es#bagging?trees=30&resampling=bootstrap

/** Milliseconds between writes. Safari allows a hundred in ten seconds. */
export const WRITE_INTERVAL = 110;
let wanted, resting;

export function readAddress() {
  wanted = null;
  const [page, query] = location.hash.slice(1).split("?");
  return { page, given: new URLSearchParams(query), lang: new URLSearchParams(location.search).get("lang") };
}

export function linkTo(page, settings) {
  const query = String(new URLSearchParams(settings));
  return `#${page}${query && "?"}${query}`;
}

export function writeAddress(lang, page, settings) {
  wanted = new URL(linkTo(page, settings), location.href);
  wanted.searchParams.set("lang", lang);
  if (!resting) flush();
}

function flush() {
  clearTimeout(resting);
  resting = wanted && setTimeout(flush, WRITE_INTERVAL);
  if (wanted) history.replaceState(history.state, "", wanted);
  wanted = null;
}

// A link is about to leave this entry of the history, and Back should find it up to date.
addEventListener("click", (event) => event.target.closest("a") && flush(), { capture: true });

/** The allowed value nearest to what was given. */
export function nearestAllowed(setting, given) {
  if (setting.options) return setting.options.includes(given) ? given : setting.default;
  if (setting.members) return setting.members.filter((member) => given?.split("-").includes(member)).join("-");
  const value = Number.parseFloat(given);
  if (Number.isNaN(value)) return setting.default;
  const bounded = Math.min(Math.max(value, setting.low), setting.high);
  return setting.low + Math.round((bounded - setting.low) / setting.step) * setting.step;
}
