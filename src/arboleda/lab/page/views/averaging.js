import { choice, slider, stepper, subset } from "../controls.js";
import { covering, fitted, Plot } from "../charts/plot.js";
import { fixed, percent } from "../text.js";

export const jury = {
  controls: { voters: stepper(() => 200), skill: slider },
  readouts: (frame) => ({
    one: fixed(frame.skill, 3),
    needed: (frame.sizes.at(-1) + 1) / 2,
    majority: fixed(frame.majorities.at(-1), 3),
  }),
  story: (frame, say) => say(frame.skill > 0.5 ? "better" : frame.skill < 0.5 ? "worse" : "chance"),
  figures: {
    votes({ chances }, width, say) {
      const voters = chances.length - 1;
      const x = {
        range: [-0.6, voters + 0.6],
        label: say("right_votes"),
        ticks: voters < 10 ? [...chances.keys()] : undefined,
      };
      const plot = new Plot(width, fitted(270), x, {
        range: [0, 1.15 * Math.max(...chances)],
        format: percent,
      });
      chances.forEach((chance, k) =>
        plot.box([k - 0.42, k + 0.42], [0, chance], k > voters / 2 ? "bar blue" : "area outlined orange"),
      );
      plot.upright(voters / 2, "dashed");
      return Object.assign(plot, {
        legend: [
          ["area outlined orange", "loses"],
          ["bar blue", "wins"],
        ],
      });
    },
    majority({ sizes, majorities, skill }, width, say) {
      const plot = new Plot(
        width,
        fitted(270),
        { range: [0, 75], label: say("voters") },
        { range: [0, 1.02], format: percent },
      );
      plot.level(skill, "dashed grey", say("one_voter"));
      plot.line(sizes, majorities, "bold blue");
      plot.dot(sizes.at(-1), majorities.at(-1), 5, "dot blue");
      return Object.assign(plot, { drags: "voters" });
    },
  },
};

/** The value that is left behind stays on the chart, for comparison. */
const choiceThatCompares = (widget, name, words) =>
  choice(widget, name, words, (value) => {
    widget.set("compare", `${widget.settings.compare}-${widget.settings[name]}`);
    widget.set(name, value);
  });

export const floor = {
  controls: { trees: stepper(() => 110), max_features: choiceThatCompares, compare: subset },
  readouts: (frame) => ({
    s2: fixed(frame.s2, 2),
    rho: fixed(frame.rho, 3),
    floor: fixed(frame.floor, 2),
    variance: fixed(frame.variances[frame.trees - 1], 2),
    bias: fixed(frame.squared_bias, 2),
  }),
  story: (frame, say) =>
    say(frame.max_features === "5" ? "bagging" : "forest", { tried: frame.max_features }),
  figures: {
    spread(frame, width, say) {
      const sets = frame.at_one_point.map((_, i) => i + 1);
      const x = { range: [0.4, sets.length + 0.6], ticks: sets, label: say("sets") };
      const range = covering([frame.truth - 5, frame.truth + 4], ...frame.at_one_point);
      const plot = new Plot(width, fitted(290), x, { range });
      plot.level(frame.truth, "dashed grey");
      frame.at_one_point.forEach((trees, i) => {
        const mean = frame.means_at_one_point[i];
        trees.forEach((value, tree) => plot.dot(i + 0.8 + 0.08 * tree, value, 2.8, "dot grey"));
        plot.line([i + 0.68, i + 1.32], [mean, mean], "bold blue");
      });
      return Object.assign(plot, {
        legend: [
          ["dot grey", "tree"],
          ["line bold blue", "mean"],
          ["line dashed grey", "truth"],
        ],
      });
    },
    variance(frame, width, say) {
      const { others } = frame;
      const range = covering([0, 2.3], frame.variances, ...others.map((other) => other.variances));
      const plot = new Plot(width, fitted(290), { range: [0, 100], label: say("trees"), room: 22 }, { range });
      plot.box([0, 100], [0, frame.floor], "area orange");
      plot.level(frame.floor, "dashed orange");
      plot.text(0, 0, say("floor"), "start orange", 8, -8);
      for (const { variances } of others) plot.series(variances, "thin grey");
      const label = (curve, style) => [curve.variances.at(-1), curve.max_features, style];
      plot.endLabels([label(frame, "strong blue"), ...others.map((other) => label(other, "grey"))]);
      plot.series(frame.variances, "bold blue");
      plot.dot(frame.trees, frame.variances[frame.trees - 1], 5.5, "dot blue");
      const legend = [
        ["line bold blue", "formula"],
        ...(others.length ? [["line thin grey", "others"]] : []),
      ];
      return Object.assign(plot, { drags: "trees", legend });
    },
  },
};
