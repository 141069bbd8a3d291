// What outlasts a reload, until the tab is closed. Where storage is blocked or full, it lasts until the reload.
const known = new Map();
const keyOf = (name) => `arboleda ${location.pathname} ${name}`;

export function recall(name) {
  try {
    return known.get(name) ?? JSON.parse(sessionStorage.getItem(keyOf(name)));
  } catch {
    return null;
  }
}

export function keep(name, value) {
  known.set(name, value);
  try {
    sessionStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {
    // `known` has it.
  }
}
