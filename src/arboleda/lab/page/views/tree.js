import { slider, stepper } from "../controls.js";
import { html, table } from "../dom.js";
import { covering, fitted, Plot } from "../charts/plot.js";
import { fixed, listed, percent, short } from "../text.js";

const NAMES = [..."ABCDEF"];
const RAM = [2, 18];
const millions = (value, say) => say("millions", { value: fixed(value / 1e6, 2) });
const ramAxis = (say) => ({ range: RAM, ticks: [4, 8, 12, 16], label: say("ram") });
const meanFor = ({ cut, means }, ram) => means[Number(cut !== null && ram > cut)];

function stumpPlot(frame, width, say) {
  const plot = new Plot(width, fitted(310), ramAxis(say), { range: [2500, 29500] });
  const cut = frame.cut ?? RAM[1];
  plot.line([RAM[0], cut], [frame.means[0], frame.means[0]], "bold blue");
  plot.line([cut, RAM[1]], [frame.means[1], frame.means[1]], "bold blue");
  if (frame.cut !== null) plot.upright(cut, "dashed");
  return plot;
}

/** Laptops come in pairs, so the cheaper one is named below its point and the dearer one above. */
function drawLaptop(plot, { ram, prices }, i, radius, style) {
  plot.dot(ram[i], prices[i], radius, style);
  plot.text(ram[i], prices[i], NAMES[i], "end strong", -radius - 3, i % 2 ? -5 : 14);
}

function laptops(frame, _, say) {
  const rows = [
    [say("ram"), ...frame.ram],
    [say("price"), ...frame.prices],
    [say("predicted"), ...frame.ram.map((ram) => fixed(meanFor(frame, ram)))],
  ];
  return { element: table([say("laptop"), ...NAMES], rows, "data", true) };
}

export const cut = {
  controls: { cut: slider },
  readouts: (frame, say) => ({
    left: fixed(frame.means[0]),
    right: fixed(frame.means[1]),
    before: millions(frame.before, say),
    after: millions(frame.after, say),
    reduction: percent(frame.reduction, 1),
  }),
  story(frame, say) {
    const isBest = frame.ram.every((ram) => ram <= frame.cut === ram <= frame.best);
    return say(isBest ? "best" : "not_best", { best: short(frame.best) });
  },
  figures: {
    laptops,
    fit(frame, width, say) {
      const plot = stumpPlot(frame, width, say);
      frame.ram.forEach((ram, i) => {
        const [x, y] = [plot.x(ram), plot.y(frame.prices[i])];
        const rise = plot.y(meanFor(frame, ram)) - y;
        const side = Math.abs(rise);
        plot.path(
          `M${x} ${y}v${rise}h${x + side > plot.right ? -side : side}v${-rise}z`,
          "area outlined orange",
        );
        drawLaptop(plot, frame, i, 4.5, "dot");
      });
      plot.dot(frame.cut, 28000, 12, "dot accent");
      plot.text(frame.cut, 28000, "‹ ›", "handle", 0, 4);
      return Object.assign(plot, {
        drags: "cut",
        legend: [
          ["line bold blue", "mean"],
          ["area outlined orange", "square"],
        ],
      });
    },
    landscape(frame, width, say) {
      const y = { range: [0, 300e6], format: (value) => fixed(value / 1e6) };
      const plot = new Plot(width, fitted(310), ramAxis(say), y);
      plot.level(frame.before, "dashed grey", say("no_cut"));
      plot.steps(frame.landscape, "bold orange");
      plot.upright(frame.cut, "dashed");
      plot.dot(frame.cut, frame.after, 6, "dot orange");
      return Object.assign(plot, { drags: "cut" });
    },
  },
};

const outOfBag = (frame) => NAMES.flatMap((_, i) => (frame.counts[i] ? [] : i));

export const bootstrap = {
  controls: { draw: stepper(({ draw }) => 900 - 100 * draw) },
  readouts: (frame, say) => ({
    cut: frame.cut === null ? say("no_cut") : `RAM ≤ ${short(frame.cut)}`,
    leaves: frame.means
      .slice(frame.cut === null)
      .map((mean) => fixed(mean))
      .join(" | "),
    out:
      outOfBag(frame)
        .map((i) => NAMES[i])
        .join(", ") || "—",
    share: fixed(frame.shares_out.at(-1), 3),
    chance: fixed(frame.chance_out, 3),
  }),
  story(frame, say) {
    const errors = outOfBag(frame).map((i) =>
      say("error", { name: NAMES[i], error: fixed(frame.errors[i]) }),
    );
    return errors.length ? say("judged", { errors: listed(errors) }) : say("all_drawn");
  },
  figures: {
    laptops,
    bag(frame) {
      const chips = (name, i) =>
        Array.from({ length: frame.counts[i] }, () => html("span", { class: "chip" }, name));
      const ghost = (name) => html("span", { class: "chip is-out" }, name);
      const stacks = NAMES.map((name, i) => html("div", {}, frame.counts[i] ? chips(name, i) : ghost(name)));
      return {
        element: html("div", { class: "bag" }, stacks),
        legend: [
          ["dot square", "in_bag"],
          ["hollow square orange", "out"],
        ],
      };
    },
    fit(frame, width, say) {
      const plot = stumpPlot(frame, width, say);
      frame.counts.forEach((count, i) => {
        const [ram, price] = [frame.ram[i], frame.prices[i]];
        if (count) return drawLaptop(plot, frame, i, 4.5 * Math.sqrt(count), "dot");
        plot.line([ram, ram], [price, meanFor(frame, ram)], "orange");
        drawLaptop(plot, frame, i, 4.5, "hollow orange");
      });
      return Object.assign(plot, {
        legend: [
          ["line bold blue", "mean"],
          ["line orange", "miss"],
        ],
      });
    },
    shares(frame, width, say) {
      const plot = new Plot(
        width,
        fitted(310),
        { range: [0, 200], label: say("draws") },
        { range: covering([0.1, 0.6], frame.shares_out) },
      );
      plot.level(frame.chance_out, "dashed grey", "(1 − 1/6)⁶");
      plot.series(frame.shares_out, "orange");
      plot.dot(frame.shares_out.length, frame.shares_out.at(-1), 5, "dot orange");
      return Object.assign(plot, { drags: "draw" });
    },
  },
};
