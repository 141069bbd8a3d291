// The chart on which bagging and gradient boosting draw their fits to the noisy sine.
import { covering, fitted, Plot } from "../charts/plot.js";

export const X_AXIS = { range: [0, 10], label: "x" };

/** `staircases` are the models that will be drawn, for which it leaves room. */
export function sinePlot(frame, width, staircases, range = [-2, 5.3]) {
  const y = { range: covering(range, ...staircases.map((staircase) => staircase.values)) };
  const plot = new Plot(width, fitted(340), X_AXIS, y);
  plot.line(frame.truth.x, frame.truth.y, "dashed");
  return plot;
}
