function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const ICONS = {
  back: "M6 6h2v12H6zm12 0v12l-9-6z",
  next: "M16 6h2v12h-2zM6 6l9 6-9 6z",
  play: "M8 5l11 7-11 7z",
  pause: "M7 5h4v14H7zm6 0h4v14h-4z",
  stop: "M7 7h10v10H7z",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

/** With `rowsHaveNames`, the first cell of each row is a heading too. */
export function table(head, rows, style, rowsHaveNames = false) {
  const heading = (name) => html("th", { scope: "col" }, name);
  const cell = (value, i) => (rowsHaveNames && i === 0 ? html("th", { scope: "row" }, value) : html("td", {}, value));
  const body = rows.map((row) => html("tr", {}, row.map(cell)));
  return html("table", { class: style }, html("thead", {}, html("tr", {}, head.map(heading))), html("tbody", {}, body));
}
