// Two classes in the square from -1 to 1: their points, and what a classifier says around them.
import { Plot } from "./plot.js";

export const CLASS_LEGEND = [
  ["dot blue", "positive"],
  ["dot square orange", "negative"],
];
export const colourOf = (score) => (score > 0 ? "blue" : "orange");

export function plane(width, height = width) {
  const axis = { range: [-1, 1], ticks: [] };
  const plot = new Plot(width, height, axis, axis);
  plot.element.classList.add("plane");
  return plot;
}

/** `field` is rows of whole numbers, from the bottom up: the sign is the class, the size its strength. */
export function drawField(plot, field) {
  const edge = (index) => (2 * index) / field.length - 1;
  const [x, y] = [(column) => plot.x(edge(column)), (row) => plot.y(edge(row))];
  const areas = new Map();
  let boundary = "";
  field.forEach((shades, row) => {
    let start = 0;
    shades.forEach((shade, column) => {
      if (shade * shades[column + 1] < 0) boundary += `M${x(column + 1)} ${y(row)}V${y(row + 1)}`;
      if (shade * field[row + 1]?.[column] < 0) boundary += `M${x(column)} ${y(row + 1)}H${x(column + 1)}`;
      if (shade === shades[column + 1]) return;
      areas.set(
        shade,
        `${areas.get(shade) ?? ""}M${x(start)} ${y(row)}H${x(column + 1)}V${y(row + 1)}H${x(start)}z`,
      );
      start = column + 1;
    });
  });
  for (const [shade, area] of areas) {
    plot.path(area, `field ${colourOf(shade)}`, { "fill-opacity": 0.04 + 0.04 * Math.abs(shade) });
  }
  plot.path(boundary, "line boundary");
}

/** Large points go first, so that none hides a small one. */
export function drawPoints(plot, { points, classes }, radiusOf, isRinged = []) {
  const order = points.map((_, i) => i).sort((a, b) => radiusOf(b) - radiusOf(a));
  for (const i of order) {
    plot.point(...points[i], radiusOf(i), classes[i] === 1);
    if (isRinged[i]) plot.dot(...points[i], radiusOf(i) * 1.3 + 2, "ring");
  }
}
