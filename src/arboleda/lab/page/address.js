// The address holds the state: ?lang=es#bagging?trees=30&resampling=bootstrap
let pendingWrite;

export function readAddress() {
  clearTimeout(pendingWrite);
  const [page, query] = location.hash.slice(1).split("?");
  return { page, given: new URLSearchParams(query), lang: new URLSearchParams(location.search).get("lang") };
}

/** Browsers limit how often the address may change, so a drag writes it only when it rests. */
export function writeSettings(page, changed) {
  const query = String(new URLSearchParams(changed));
  const hash = `#${page}${query && "?"}${query}`;
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(() => history.replaceState(null, "", hash), 120);
}

export function writeLanguage(lang) {
  history.replaceState(null, "", `?lang=${lang}${location.hash}`);
}

/** The allowed value nearest to what was given. */
export function nearestAllowed(setting, given) {
  if (setting.options) return setting.options.includes(given) ? given : setting.default;
  const value = Number.parseFloat(given);
  if (Number.isNaN(value)) return setting.default;
  const bounded = Math.min(Math.max(value, setting.low), setting.high);
  return setting.low + Math.round((bounded - setting.low) / setting.step) * setting.step;
}
