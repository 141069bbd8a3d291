import { CLASS_LEGEND } from "../charts/plane.js";
import { covering, fitted, Plot } from "../charts/plot.js";
import { choice, slider, stepper } from "../controls.js";
import { html } from "../dom.js";
import { fixed, short } from "../text.js";
import { sinePlot, X_AXIS } from "./sine.js";

const TRUTH = ["line dashed", "truth"];

function drawPoints(plot, xs, ys, style = "dot") {
  xs.forEach((x, i) => plot.dot(x, ys[i], 3.2, style));
}

/** A vertical line from each of `starts`, or else from zero, to its end. */
function drawGaps(plot, xs, ends, style, starts = []) {
  xs.forEach((x, i) => plot.line([x, x], [starts[i] ?? 0, ends[i]], style));
}

export const residuals = {
  controls: { step: stepper(({ step }) => Math.max(250, 1300 - 70 * step)), depth: choice },
  readouts: (frame) => ({
    round: frame.round,
    trees: frame.trees,
    residual_error: fixed(frame.train_error, 3),
  }),
  story: (frame, say) =>
    say(frame.stage === "measure" && frame.round === 1 ? "start" : `${frame.stage}_story`, {
      mean: fixed(frame.fitted[0], 2),
      rate: short(frame.rate),
      before: fixed(frame.error_before, 3),
      after: fixed(frame.train_error, 3),
    }),
  figures: {
    stages(frame, _, say) {
      const stage = (name) => html("li", { "aria-current": name === frame.stage && "step" }, say(name));
      return { element: html("ol", { class: "stages" }, ["measure", "fit", "add"].map(stage)) };
    },
    model(frame, width) {
      const plot = sinePlot(frame, width, [frame.model, frame.model_before]);
      if (frame.stage === "add") plot.steps(frame.model_before, "thin grey");
      drawGaps(plot, frame.x, frame.y, "thin orange", frame.fitted);
      plot.steps(frame.model, "bold blue");
      drawPoints(plot, frame.x, frame.y);
      const legend = [["line bold blue", "model"], ["line thin grey", "before"], TRUTH];
      return Object.assign(plot, { legend });
    },
    residuals(frame, width) {
      const plot = new Plot(width, fitted(340), X_AXIS, { range: covering([-3.9, 3.4], frame.residuals) });
      plot.level(0, "thin grey");
      drawGaps(plot, frame.x, frame.residuals, "thin orange");
      drawPoints(plot, frame.x, frame.residuals, "dot orange");
      if (frame.stage === "fit") plot.steps(frame.tree, "bold violet");
      const legend = [
        ["dot orange", "residual"],
        ["line bold violet", "tree"],
      ];
      return Object.assign(plot, { legend });
    },
  },
};

export const shrinkage = {
  controls: { rounds: stepper(() => 120), rate: choice, stopping: choice },
  readouts: (frame) => ({
    kept: frame.kept,
    train: fixed(frame.train_errors[frame.kept - 1], 3),
    validation: fixed(frame.validation_errors[frame.kept - 1], 3),
    best: frame.best,
  }),
  story({ stops_early, watched, kept, best, validation_errors: errors }, say) {
    const values = { watched, kept, best, least: fixed(errors[best - 1], 3), last: fixed(errors.at(-1), 3) };
    return say(best === watched ? "improving" : stops_early ? "stopped" : "past_best", values);
  },
  figures: {
    model(frame, width) {
      const plot = sinePlot(frame, width, [frame.model]);
      plot.steps(frame.model, "bold blue");
      drawPoints(plot, frame.x, frame.y);
      return Object.assign(plot, { legend: [["line bold blue", "model"], TRUTH] });
    },
    rates({ curves, rate, kept, validation_errors: errors }, width, say) {
      const x = { range: [0, 100], label: say("rounds"), room: 34 };
      const range = covering([0.42, 2.8], ...curves.map((curve) => curve.errors));
      const plot = new Plot(width, fitted(340), x, { range, ticks: [0.5, 0.7, 1, 1.5, 2], isLog: true });
      for (const curve of curves) {
        const least = Math.min(...curve.errors);
        plot.series(curve.errors, "thin grey");
        plot.dot(curve.errors.indexOf(least) + 1, least, 3.5, "hollow grey");
      }
      plot.series(errors, "bold blue");
      plot.dot(kept, errors[kept - 1], 5, "dot blue");
      const style = (curve) => (curve.rate === rate ? "strong blue" : "grey");
      plot.endLabels(curves.map((curve) => [curve.errors.at(-1), short(Number(curve.rate)), style(curve)]));
      const legend = [
        ["line bold blue", "chosen"],
        ["line thin grey", "others"],
        ["hollow grey", "lowest"],
      ];
      return Object.assign(plot, { drags: "rounds", legend });
    },
  },
};

export const outlier = {
  controls: { height: slider },
  readouts: ({ squared, absolute, outlier }) => ({
    squared_error: fixed(squared.test_error, 3),
    absolute_error: fixed(absolute.test_error, 3),
    squared_pull: fixed(squared.pulls[outlier], 1),
    absolute_pull: fixed(absolute.pulls[outlier], 1),
  }),
  story: ({ squared, absolute, y, outlier }, say) =>
    say("predictions", {
      height: short(y[outlier]),
      squared: fixed(squared.at_outlier, 1),
      absolute: fixed(absolute.at_outlier, 1),
    }),
  figures: {
    models(frame, width) {
      const { x, y, outlier, squared, absolute } = frame;
      const plot = sinePlot(frame, width, [squared.model, absolute.model], [-7.5, 16.5]);
      plot.steps(squared.model, "bold blue");
      plot.steps(absolute.model, "orange");
      drawPoints(plot, x, y);
      plot.addGrip(x[outlier], y[outlier]);
      const legend = [["line bold blue", "squared"], ["line orange", "absolute"], TRUTH];
      return Object.assign(plot, { drags: "height", legend });
    },
    pulls({ x, outlier, squared, absolute }, width) {
      const plot = new Plot(width, fitted(340), X_AXIS, { range: covering([-9, 14], squared.pulls) });
      plot.level(0, "thin grey");
      drawGaps(plot, x, squared.pulls, "blue");
      drawPoints(plot, x, absolute.pulls, "dot orange");
      for (const { pulls } of [squared, absolute]) plot.dot(x[outlier], pulls[outlier], 7, "ring");
      const legend = [
        ["line blue", "squared"],
        ["dot orange", "absolute"],
        ["ring", "dragged"],
      ];
      return Object.assign(plot, { legend });
    },
  },
};

export const losses = {
  controls: { round: stepper(() => 1300), loss: choice },
  readouts: ({ best_step, alpha, pulls, weights }) => ({
    step: fixed(best_step, 4),
    alpha: fixed(alpha, 4),
    gap: fixed(Math.max(...pulls.map((pull, i) => Math.abs(pull - weights[i]))), 4),
  }),
  story: (frame, say) => say(frame.loss),
  figures: {
    curve({ curve, margins, losses, classes }, width, say) {
      const x = { range: [curve.x[0], curve.x.at(-1)], label: say("margin") };
      const plot = new Plot(width, fitted(280), x, { range: covering([0, 3.2], curve.y) });
      plot.steps({ edges: [x.range[0], 0, x.range[1]], values: [1, 0] }, "dashed");
      plot.line(curve.x, curve.y, "bold violet");
      // Points of both classes may share a margin, so the smaller mark goes on top.
      for (const [code, radius] of [7, 4].entries()) {
        margins.forEach((margin, i) => classes[i] === code && plot.point(margin, losses[i], radius, code === 1));
      }
      const legend = [["line bold violet", "loss"], ["line dashed", "mistake"], ...CLASS_LEGEND];
      return Object.assign(plot, { legend });
    },
    shares({ pulls, weights }, width, say) {
      const x = { range: [0.4, 10.6], ticks: pulls.map((_, i) => i + 1), label: say("point") };
      const plot = new Plot(width, fitted(280), x, { range: covering([0, 0.25], pulls, weights), ticks: [] });
      pulls.forEach((pull, i) => {
        plot.box([i + 0.62, i + 1.38], [0, pull], "area outlined violet");
        plot.dot(i + 1, weights[i], 4.5, "hollow");
      });
      const texts = pulls.map((pull) => fixed(pull, 4));
      plot.values(texts, (i) => [Math.max(pulls[i], weights[i]), -10], "violet");
      const legend = [
        ["area outlined violet", "pull"],
        ["hollow", "weight"],
      ];
      return Object.assign(plot, { legend });
    },
  },
};
