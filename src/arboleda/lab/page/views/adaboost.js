import { choice, stepper } from "../controls.js";
import { html, table } from "../dom.js";
import { CLASS_LEGEND, colourOf, drawField, drawPoints, plane } from "../charts/plane.js";
import { covering, Plot } from "../charts/plot.js";
import { fixed, listed, percent, short } from "../text.js";

const TEN = { range: [0.4, 10.6], ticks: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10] };
const STUMP_LEGEND = [...CLASS_LEGEND, ["ring", "wrong"]];
const isTen = (frame) => frame.data === "ten";

function rule(frame, { feature, threshold, left, right }, say) {
  const sign = say(left > 0 ? "positive" : "negative");
  if (left === right) return say("constant", { sign });
  const cut = isTen(frame) ? `x ≤ ${short(threshold)}` : `x${"₁₂"[feature]} ≤ ${fixed(threshold, 2)}`;
  return `${cut} → ${sign}`;
}

function drawStump(plot, { feature, threshold, left, right }) {
  const [low, high] = feature === 0 ? plot.xRange : plot.yRange;
  for (const [span, vote] of [
    [[low, threshold], left],
    [[threshold, high], right],
  ]) {
    plot.box(
      feature === 0 ? span : plot.xRange,
      feature === 0 ? plot.yRange : span,
      `area ${colourOf(vote)}`,
    );
  }
  if (left === right) return;
  if (feature === 0) plot.upright(threshold, "boundary");
  else plot.level(threshold, "boundary");
}

function stumpOnLine(frame, width) {
  const plot = new Plot(width, 150, TEN, { range: [-1, 1], ticks: [] });
  drawStump(plot, frame.stumps.at(-1));
  const points = frame.points.map(([x]) => [x, 0.2]);
  drawPoints(
    plot,
    { ...frame, points },
    (i) => Math.min(48, width / 13) * Math.sqrt(frame.weights[i]),
    frame.is_wrong,
  );
  plot.values(
    frame.weights.map((weight) => fixed(weight, 4)),
    () => [-0.75, 0],
  );
  return Object.assign(plot, { legend: STUMP_LEGEND });
}

function sumsOnLine(frame, width) {
  const reach = 1.4 * Math.max(1, ...frame.sums.map(Math.abs));
  const plot = new Plot(width, 165, TEN, { range: [-reach, reach], ticks: [] });
  frame.sums.forEach((sum, i) => plot.box([i + 0.62, i + 1.38], [0, sum], `area outlined ${colourOf(sum)}`));
  plot.values(
    frame.sums.map((sum) => fixed(sum, 3)),
    (i) => [frame.sums[i], frame.sums[i] > 0 ? -9 : 18],
  );
  plot.level(0, "thin grey");
  const isWrong = frame.sums.map((sum, i) => sum > 0 !== (frame.classes[i] === 1));
  drawPoints(plot, { ...frame, points: frame.points.map(([x]) => [x, 0]) }, () => 5, isWrong);
  return Object.assign(plot, { legend: [["ring", "still_wrong"]] });
}

function stumpOnPlane(frame, width) {
  const plot = plane(width);
  drawStump(plot, frame.stumps.at(-1));
  drawPoints(plot, frame, (i) => Math.max(1.5, (width / 7) * Math.sqrt(frame.weights[i])), frame.is_flipped);
  return Object.assign(plot, { legend: [...CLASS_LEGEND, ["ring", "flipped"]] });
}

function sumsOnPlane(frame, width) {
  const plot = plane(width);
  drawField(plot, frame.field);
  plot.dot(0, 0, (frame.radius * width) / 2, "ring dashed");
  drawPoints(plot, frame, () => width / 110, frame.is_flipped);
  return Object.assign(plot, {
    legend: [
      ["line thin", "boundary"],
      ["line dashed", "truth"],
    ],
  });
}

export const adaboost = {
  controls: {
    round: stepper(({ data, round }) => (data === "ten" ? 1300 : 800 - 60 * round)),
    data: choice,
  },
  layout: (frame) => frame.data,
  readouts: (frame, say) => ({
    stump: rule(frame, frame.stumps.at(-1), say),
    error: fixed(frame.errors.at(-1), 4),
    alpha: fixed(frame.alphas.at(-1), 4),
    mistakes: say("out_of", { count: frame.mistakes[frame.round - 1], total: frame.points.length }),
    ...(isTen(frame)
      ? { loss: fixed(frame.losses[frame.round - 1], 3) }
      : { test: percent(frame.test_errors[frame.round - 1], 1) }),
  }),
  story(frame, say) {
    if (!isTen(frame)) {
      const count = frame.is_flipped.filter(Boolean).length;
      const { left, right } = frame.stumps.at(-1);
      const swelling = say("swelling", {
        count,
        total: frame.points.length,
        share: percent(frame.flipped_weight, 1),
      });
      return left === right ? `${swelling} ${say("shift")}` : swelling;
    }
    const wrong = frame.is_wrong.flatMap((isWrong, i) => (isWrong ? String(i + 1) : []));
    return say("reweighting", {
      wrong: listed(wrong),
      before: percent(frame.errors.at(-1), 1),
      after: percent(frame.wrong_share_after),
    });
  },
  figures: {
    stump: (frame, width) => (isTen(frame) ? stumpOnLine : stumpOnPlane)(frame, width),
    sums: (frame, width) => (isTen(frame) ? sumsOnLine : sumsOnPlane)(frame, width),
    errors(frame, width, say) {
      const x = { ...(isTen(frame) ? TEN : { range: [0, frame.limits.round] }), label: say("round") };
      const [other, style, name] = isTen(frame)
        ? [frame.losses, "dotted violet", "loss"]
        : [frame.test_errors, "violet", "test"];
      const range = covering([0, isTen(frame) ? 1 : 0.5], other, frame.train_errors);
      const y = { range, format: isTen(frame) ? short : percent };
      const plot = new Plot(width, isTen(frame) ? 150 : 170, x, y);
      plot.upright(frame.round, "thin grey");
      plot.series(other, style);
      plot.series(frame.train_errors, "thin");
      plot.dot(frame.round, other[frame.round - 1], 4.5, "dot violet");
      plot.dot(frame.round, frame.train_errors[frame.round - 1], 4.5, "dot");
      return Object.assign(plot, {
        drags: "round",
        legend: [
          ["line thin", "train"],
          [`line ${style}`, name],
        ],
      });
    },
    rounds(frame, _, say) {
      const head = ["round", "stump", "e", "alpha", "mistakes"].map((name) => say(name));
      const rows = frame.stumps.map((stump, i) => [
        i + 1,
        rule(frame, stump, say),
        fixed(frame.errors[i], 4),
        fixed(frame.alphas[i], 4),
        frame.mistakes[i],
      ]);
      const element = html("div", { class: "rounds", tabindex: 0 }, table(head, rows));
      queueMicrotask(() => (element.scrollTop = element.scrollHeight));
      return { element };
    },
  },
};
