import { choice, reseed, stepper } from "../controls.js";
import { covering, fitted, Plot } from "../charts/plot.js";
import { fixed, percent } from "../text.js";
import { sinePlot } from "./sine.js";

const isResampled = (frame) => frame.counts.includes(0);

export const bagging = {
  controls: {
    trees: stepper(({ trees }) => 560 - 50 * trees),
    resampling: choice,
    depth: choice,
    seed: reseed,
  },
  readouts: (frame) => ({
    train: fixed(frame.train_error, 3),
    test: fixed(frame.test_errors.at(-1), 3),
    oob: fixed(frame.oob_errors.at(-1), 3),
    single: fixed(frame.single_tree_error, 3),
  }),
  story(frame, say) {
    const trees = frame.trees.length;
    if (!isResampled(frame)) return say(trees === 1 ? "alone" : "copies", { trees });
    const change = frame.test_errors.at(-1) / frame.single_tree_error - 1;
    const out = frame.counts.filter((count) => count === 0).length;
    return `${say("drawn", { trees, out })} ${say(change < 0 ? "lower" : "higher", { change: percent(Math.abs(change)) })}`;
  },
  figures: {
    fit(frame, width) {
      const plot = sinePlot(frame, width, frame.trees);
      plot.element.style.setProperty("--faint", Math.max(0.09, 0.6 / Math.sqrt(frame.trees.length)));
      for (const tree of frame.trees) plot.steps(tree, "faint blue");
      plot.steps(frame.mean, "bold blue");
      frame.counts.forEach((count, i) => {
        plot.dot(frame.x[i], frame.y[i], 3.6 * Math.sqrt(count || 1), count ? "dot" : "hollow orange");
      });
      const points = isResampled(frame)
        ? [
            ["dot", "in_bag"],
            ["hollow orange", "left_out"],
          ]
        : [["dot", "point"]];
      plot.legend = [
        ["line bold blue", "mean"],
        ["line thin blue", "tree"],
        ["line dashed", "truth"],
        ...points,
      ];
      return plot;
    },
    errors(frame, width, say) {
      const highest = Math.max(0.9, frame.single_tree_error * 1.4);
      const range = covering([0.2, highest], frame.test_errors, frame.oob_errors);
      const plot = new Plot(width, fitted(340), { range: [0, 100], label: say("trees") }, { range });
      plot.box([0, 100], [range[0], frame.noise], "area grey");
      plot.text(100, frame.noise, say("noise", { noise: fixed(frame.noise, 2) }), "end grey", -6, 16);
      plot.level(frame.noise, "thin grey");
      plot.level(frame.single_tree_error, "dashed grey", say("single"));
      plot.series(frame.oob_errors, "dotted orange");
      plot.series(frame.test_errors, "bold blue");
      if (isResampled(frame)) plot.dot(frame.trees.length, frame.oob_errors.at(-1), 4, "hollow orange");
      plot.dot(frame.trees.length, frame.test_errors.at(-1), 5, "dot blue");
      return Object.assign(plot, {
        drags: "trees",
        legend: [
          ["line bold blue", "test"],
          ["line dotted orange", "oob"],
        ],
      });
    },
  },
};
