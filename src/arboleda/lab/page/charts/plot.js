// A chart in SVG, drawn at its size on the screen. Positions are in the data's units, sizes in pixels.
import { html, svg } from "../dom.js";
import { short } from "../text.js";

const tenths = (value) => Math.round(value * 10) / 10;
const [CHARACTER_WIDTH, LINE_HEIGHT] = [7, 15];

/** Charts side by side share a height. On a phone they are stacked, and shorter. */
export const fitted = (height) => (innerWidth > 560 ? height : Math.min(height, 240));

/** An axis's usual range, widened if need be to hold all these lists of values. */
export function covering([low, high], ...lists) {
  const values = lists.flat().filter((value) => value != null);
  const [least, most] = [Math.min(low, ...values), Math.max(high, ...values)];
  const margin = 0.04 * (most - least);
  return [least < low ? least - margin : low, most > high ? most + margin : high];
}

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
  #yScale;

  /**
   * An axis is { range, label, ticks, format }. With no ticks or label it takes no room.
   * The x axis may leave `room` on its right for `endLabels`, and the y axis may be `isLog`.
   */
  constructor(width, height, x, y) {
    const xTicks = x.ticks ?? ticks(x.range, width / 70);
    const yTicks = y.ticks ?? ticks(y.range, height / 34);
    const [xFormat, yFormat] = [x.format ?? short, y.format ?? short];
    const longest = Math.max(0, ...yTicks.map((tick) => yFormat(tick).length));
    this.left = longest && 10 + CHARACTER_WIDTH * longest;
    this.right = width - (x.room ?? (xTicks.length && 12));
    this.top = yTicks.length && 8;
    this.bottom = height - (xTicks.length && 22) - (x.label ? 16 : 0);
    [this.xRange, this.yRange] = [x.range, y.range];
    this.#yScale = y.isLog ? Math.log : (value) => value;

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
    const [low, high] = this.yRange.map(this.#yScale);
    return tenths(this.bottom - ((this.#yScale(value) - low) / (high - low)) * (this.bottom - this.top));
  }

  xAt(clientX) {
    const [low, high] = this.xRange;
    const offset = clientX - this.element.getBoundingClientRect().left - this.left;
    return low + (offset / (this.right - this.left)) * (high - low);
  }

  yAt(clientY) {
    const [low, high] = this.yRange;
    const offset = this.bottom - (clientY - this.element.getBoundingClientRect().top);
    return low + (offset / (this.bottom - this.top)) * (high - low);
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
      svg("circle", { cx: this.x(x), cy: this.y(y), r: tenths(radius), class: style }),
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

  /**
   * Writes the texts for x = 1, 2, 3 and so on, each at `place(index)`, which is [y, pixels below it].
   * If they would collide, neighbours with the same text share one.
   */
  values(texts, place, style = "") {
    const isCrowded = texts.some((text) => CHARACTER_WIDTH * (text.length + 1) > this.x(1) - this.x(0));
    for (let first = 0, last = 0; first < texts.length; first = ++last) {
      while (isCrowded && texts[last + 1] === texts[first]) last++;
      const [y, dy] = place(first);
      // A text wider than its points starts with them, clear of what is drawn between them and the last.
      const excess = CHARACTER_WIDTH * texts[first].length - (this.x(last + 1) - this.x(first));
      this.text((first + last) / 2 + 1, y, texts[first], `value ${style}`, Math.max(0, excess / 2 + 1), dy);
    }
  }

  /** Names for lines, as [last value, text, style], right of the axes and moved up where they would collide. */
  endLabels(labels) {
    let lowestFree = Infinity;
    for (const [value, content, style] of [...labels].sort(([a], [b]) => a - b)) {
      const [end, y] = [this.y(value), Math.min(this.y(value), lowestFree)];
      this.#labels.append(svg("path", { d: `M${this.right} ${end}L${this.right + 7} ${y}`, class: "line thin grey" }));
      this.text(this.xRange[1], value, content, `start ${style}`, 9, y - end + 4);
      lowestFree = y - LINE_HEIGHT;
    }
  }

  /** A handle to drag up and down. It is HTML, as Safari ignores `touch-action` inside an SVG. */
  addGrip(x, y) {
    this.grip = html("div", { class: "grip", "aria-hidden": "true" }, "↕");
    Object.assign(this.grip.style, { left: `${this.x(x)}px`, top: `${this.y(y)}px` });
  }
}
