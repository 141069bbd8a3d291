const style = getComputedStyle(document.body);
const colour = (name) => style.getPropertyValue(`--${name}`).trim();
const axis = {
  automargin: true,
  fixedrange: true,
  zeroline: false,
  gridcolor: colour("well"),
  linecolor: colour("rule"),
  ticklabelstandoff: 4,
  tickangle: 0,
  title: { standoff: 8 },
};

function draw(chart) {
  const { data, xaxis, yaxis } = JSON.parse(chart.dataset.figure);
  const layout = {
    xaxis: { ...axis, showgrid: false, showline: true, ticks: "outside", tickcolor: colour("rule"), ...xaxis },
    yaxis: { ...axis, nticks: 6, ...yaxis },
    font: { family: style.fontFamily, size: 12, color: colour("grey") },
    margin: { l: 8, r: 16, t: 8, b: 8 },
    separators: `.${document.documentElement.dataset.thousands}`,
    template: { layout: { xaxis: axis, yaxis: axis } },
    showlegend: false,
    bargap: 0.08,
  };
  const traces = data.map((trace) => ({ hoverinfo: "x+y", ...trace }));
  Plotly.newPlot(chart, traces, layout, { displayModeBar: false, responsive: true });
}

document.querySelectorAll(".chart").forEach(draw);

// Paper is narrower than a screen, and a chart drawn for one must shrink whole to fit the other.
addEventListener("beforeprint", () => {
  for (const svg of document.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => {
  document.querySelectorAll(".main-svg").forEach((svg) => svg.removeAttribute("viewBox"));
});
