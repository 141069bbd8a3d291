import { choice, reseed, slider, stepper } from "../controls.js";
import { html } from "../dom.js";
import { CLASS_LEGEND, drawField, drawPoints, plane } from "../charts/plane.js";
import { Plot } from "../charts/plot.js";
import { percent } from "../text.js";

function title(name, { size }, depth, say) {
  if (name === "weak" && depth === 1) return say("stump");
  return say(name === "forest" && size === 1 ? "lone_tree" : name, { size, depth });
}

const panel = (name, legend) => (frame, width, say) => {
  const { field, train, validation } = frame[name];
  const plot = plane(width, width * 0.6);
  drawField(plot, field);
  drawPoints(plot, frame, () => Math.max(2.2, width / 135), frame.is_flipped);
  const scores = html(
    "span",
    { class: "scores" },
    html("span", {}, html("b", { "data-readout": name }, percent(validation, 1)), " ", say("validation")),
    html(
      "span",
      {},
      html("span", { "data-readout": `${name}_train` }, percent(train, 1)),
      " ",
      say("training"),
    ),
  );
  const caption = [title(name, frame[name], frame.depth, say), scores];
  return Object.assign(plot, { caption, legend });
};

export const strength = {
  controls: { rounds: stepper(() => 110), noise: slider, depth: choice, stopping: choice, sample: reseed },
  readouts: () => ({}),
  story({ curves, peak, watched, boosted, stops_early }, say) {
    const [best, last] = [curves.boosted[peak - 1], curves.boosted.at(-1)];
    const values = { peak, rounds: curves.boosted.length, best: percent(best, 1), last: percent(last, 1) };
    if (!stops_early) return say(last < best ? "past_peak" : "at_peak", values);
    const stopped = say("stopped", { watched, kept: boosted.size, accuracy: percent(boosted.validation, 1) });
    return peak > watched ? `${stopped} ${say("missed", values)}` : stopped;
  },
  figures: {
    weak: panel("weak", [...CLASS_LEGEND, ["ring", "flipped"]]),
    boosted: panel("boosted"),
    forest: panel("forest"),
    curves({ curves, peak, watched, boosted, forest }, width, say) {
      // The strip under the lowest curve holds the peak's label.
      const lowest = Math.min(0.85, Math.floor(20 * Math.min(...Object.values(curves).flat())) / 20) - 0.06;
      const plot = new Plot(
        width,
        200,
        { range: [0, 100], label: say("rounds") },
        { range: [lowest, 1.005], format: percent },
      );
      plot.upright(peak, "dashed grey");
      plot.text(
        peak,
        lowest,
        say("peak", { peak }),
        `${peak < 60 ? "start" : "end"} grey`,
        peak < 60 ? 6 : -6,
        -7,
      );
      plot.series(curves.boosted_train, "dotted violet");
      plot.series(curves.forest, "thin");
      plot.series(curves.boosted, "thin pale violet");
      plot.series(curves.boosted.slice(0, watched), "bold violet");
      plot.dot(boosted.size, boosted.train, 3.5, "hollow violet");
      plot.dot(forest.size, forest.validation, 4.5, "dot");
      plot.dot(boosted.size, boosted.validation, 5, "dot violet");
      plot.legend = [
        ["line bold violet", "boosted_curve"],
        ["line dotted violet", "train_curve"],
        ["line thin", "forest_curve"],
        ...(watched < curves.boosted.length ? [["line thin pale violet", "unseen_curve"]] : []),
      ];
      return Object.assign(plot, { drags: "rounds" });
    },
  },
};
