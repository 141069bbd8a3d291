// A chart in SVG, drawn at its size on the screen. Positions are in the data's units, sizes in pixels.
import { svg } from "./dom.js";
import { short } from "./text.js";

const tenths = (value) => Math.round(value * 10) / 10;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Charts side by side share a height. On a phone they are stacked, and shorter. */
export const fitted = (height) => (innerWidth > 560 ? height : Math.min(height, 240));

function ticks([low, high], most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step + 0);
}

export class Plot {
  #marks;
  #labels = svg("g");

  /** An axis is { range, label, ticks, format }. With no ticks or label it takes no room. */
  constructor(width, height, x, y) {
    const xTicks = x.ticks ?? ticks(x.range, width / 70);
    const yTicks = y.ticks ?? ticks(y.range, height / 34);
    const [xFormat, yFormat] = [x.format ?? short, y.format ?? short];
    const longest = Math.max(0, ...yTicks.map((tick) => yFormat(tick).length));
    this.left = longest && 10 + 7 * longest;
    this.right = width - (xTicks.length && 12);
    this.top = yTicks.length && 8;
    this.bottom = height - (xTicks.length && 22) - (x.label ? 16 : 0);
    [this.xRange, this.yRange] = [x.range, y.range];

    const box = { x: this.left, y: this.top, width: this.right - this.left, height: this.bottom - this.top };
    const axes = svg("g", { class: "axes" });
    for (const tick of yTicks) {
      axes.append(
        svg("path", { d: `M${this.left} ${Math.round(this.y(tick)) + 0.5}H${this.right}` }),
        svg("text", { x: this.left - 7, y: this.y(tick) + 4, class: "end" }, yFormat(tick)),
      );
    }
    for (const tick of xTicks)
      axes.append(svg("text", { x: this.x(tick), y: this.bottom + 16 }, xFormat(tick)));
    if (xTicks.length)
      axes.append(svg("path", { class: "base", d: `M${this.left} ${this.bottom + 0.5}H${this.right}` }));
    if (x.label) axes.append(svg("text", { x: (this.left + this.right) / 2, y: height - 4 }, x.label));
    // An inner <svg> clips what leaves the axes.
    this.#marks = svg("svg", { ...box, viewBox: Object.values(box).join(" ") });
    this.element = svg(
      "svg",
      { class: "plot", role: "img", viewBox: `0 0 ${width} ${height}` },
      axes,
      this.#marks,
      this.#labels,
    );
  }

  x(value) {
    const [low, high] = this.xRange;
    return tenths(this.left + ((value - low) / (high - low)) * (this.right - this.left));
  }

  y(value) {
    const [low, high] = this.yRange;
    return tenths(this.bottom - ((value - low) / (high - low)) * (this.bottom - this.top));
  }

  xAt(clientX) {
    const [low, high] = this.xRange;
    const offset = clientX - this.element.getBoundingClientRect().left - this.left;
    return low + (offset / (this.right - this.left)) * (high - low);
  }

  path(d, style, attributes = {}) {
    this.#marks.append(svg("path", { d, class: style, ...attributes }));
  }

  line(xs, ys, style) {
    const points = ys.flatMap((y, i) => (y == null ? [] : `${this.x(xs[i])} ${this.y(y)}`));
    if (points.length > 1) this.path(`M${points.join("L")}`, `line ${style}`);
  }

  /** A line through values for 1, 2, 3 and so on. */
  series(ys, style) {
    this.line(
      ys.map((_, i) => i + 1),
      ys,
      style,
    );
  }

  steps({ edges, values }, style) {
    const moves = values.map((value, i) => `V${this.y(value)}H${this.x(edges[i + 1])}`);
    this.path(`M${this.x(edges[0])} ${this.y(values[0])}${moves.join("")}`, `line ${style}`);
  }

  level(y, style, label) {
    this.line(this.xRange, [y, y], style);
    if (label) this.text(this.xRange[1], y, label, `end ${style}`, -2, -6);
  }

  upright(x, style) {
    this.line([x, x], this.yRange, style);
  }

  box([x0, x1], [y0, y1], style) {
    this.path(`M${this.x(x0)} ${this.y(y0)}H${this.x(x1)}V${this.y(y1)}H${this.x(x0)}z`, style);
  }

  dot(x, y, radius, style) {
    this.#labels.append(
      svg("circle", { cx: this.x(x), cy: this.y(clamp(y, ...this.yRange)), r: tenths(radius), class: style }),
    );
  }

  /** Class +1 is a blue circle, and class -1 an orange square of the same area. */
  point(x, y, radius, isPositive) {
    if (isPositive) return this.dot(x, y, radius, "dot blue");
    const half = tenths(radius * 0.886);
    const square = { x: this.x(x) - half, y: this.y(y) - half, width: 2 * half, height: 2 * half };
    this.#labels.append(svg("rect", { ...square, rx: 1, class: "dot orange" }));
  }

  text(x, y, content, style = "", dx = 0, dy = 0) {
    this.#labels.append(svg("text", { x: this.x(x) + dx, y: this.y(y) + dy, class: style }, content));
  }
}
