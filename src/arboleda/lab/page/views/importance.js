import { covering, Plot } from "../charts/plot.js";
import { choice, reseed } from "../controls.js";
import { table } from "../dom.js";
import { fixed, short } from "../text.js";

const STYLES = { raffle: "bar orange", advertised: "bar violet", together: "area outlined violet" };
const ROW_HEIGHT = 42;

/** A bar for each column, and a tick where it ended before any column was added. */
function bars(frame, measure, width, say, range) {
  const rows = frame.columns.map((name, i) => [name, frame[measure][i]]);
  if (measure === "permutation" && frame.together !== null) rows.push(["together", frame.together]);
  const before = frame.columns.length > frame.plain[measure].length ? frame.plain[measure] : [];
  const x = { range: covering(range, before, rows.map(([, value]) => value)), label: say(`${measure}_axis`) };
  const plot = new Plot(width, ROW_HEIGHT * rows.length + 42, x, { range: [rows.length + 0.1, 0], ticks: [] });
  rows.forEach(([name, value], i) => {
    plot.text(0, i + 0.42, say(name), "start");
    plot.text(x.range[1], i + 0.42, fixed(value, 2), `end strong ${measure}`);
    plot.box(x.range, [i + 0.55, i + 0.95], "track");
    plot.box([0, value], [i + 0.55, i + 0.95], STYLES[name] ?? "bar blue");
  });
  before.forEach((value, i) => plot.line([value, value], [i + 0.52, i + 0.98], ""));
  return Object.assign(plot, { legend: before.length ? [["tick", "before"]] : [] });
}

export const importance = {
  controls: { noise: choice, copy: choice, rows: choice, sample: reseed },
  readouts: ({ scores }) => ({ train: fixed(scores.train, 2), test: fixed(scores.test, 2) }),
  story({ columns, impurity, permutation, together, plain, rows }, say) {
    const raffle = columns.indexOf("raffle");
    const rank = (values) => 1 + values.filter((value) => value > values[raffle]).length;
    const ranks = { impurity: rank(impurity), permutation: rank(permutation), total: columns.length };
    const falls = { before: fixed(plain.permutation[0], 2), alone: fixed(permutation[0], 2) };
    const parts = [
      raffle >= 0 && say("ranks", ranks),
      together !== null && say("shared", { ...falls, together: fixed(together, 2) }),
      rows === "train" && say("memorised"),
    ];
    return parts.filter(Boolean).join(" ") || say("agree");
  },
  figures: {
    impurity: (frame, width, say) => bars(frame, "impurity", width, say, [-0.03, 0.8]),
    permutation: (frame, width, say) => bars(frame, "permutation", width, say, [-0.06, 1.3]),
    houses({ columns, preview, prices }, _, say) {
      const head = [...columns, "price"].map((name) => say(`${name}_column`));
      return { element: table(head, preview.map((row, i) => [...row, prices[i]].map(short)), "data") };
    },
  },
};
