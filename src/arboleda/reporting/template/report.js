// The style sheet colours the axes, so that they follow the reader's theme and the printer's.
const axis = {
  automargin: true,
  fixedrange: true,
  zeroline: false,
  // Plotly's own 1B for a thousand million is a million million in Spanish.
  exponentformat: "power",
  minexponent: 6,
  ticklabelstandoff: 4,
  autotickangles: [0, 45], // Labels slant only where they would collide.
  title: { standoff: 8 },
};

function draw(chart) {
  const { data, xaxis, yaxis } = JSON.parse(chart.dataset.figure);
  const layout = {
    xaxis: { ...axis, nticks: 6, showgrid: false, showline: true, ticks: "outside", ...xaxis },
    yaxis: { ...axis, nticks: 6, ...yaxis },
    font: { family: getComputedStyle(chart).fontFamily, size: 12 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    margin: { l: 8, r: 16, t: 8, b: 8 },
    separators: document.documentElement.dataset.separators,
    template: { layout: { xaxis: axis, yaxis: axis } },
    showlegend: false,
    bargap: 0.08,
  };
  const traces = data.map((trace) => ({ hoverinfo: "x+y", ...trace }));
  Plotly.newPlot(chart, traces, layout, { displayModeBar: false, responsive: true });
}

document.querySelectorAll(".chart").forEach(draw);

for (const scroll of document.querySelectorAll(".scroll")) {
  new ResizeObserver(() => {
    const fits = scroll.scrollWidth <= scroll.clientWidth;
    scroll.previousElementSibling.hidden = fits;
    scroll.tabIndex = fits ? -1 : 0;
  }).observe(scroll);
}

let folded = [];

// Paper is narrower than a screen, and a chart drawn for one must shrink whole to fit the other.
addEventListener("beforeprint", () => {
  folded.push(...document.querySelectorAll("details:not([open])"));
  folded.forEach((details) => (details.open = true));
  for (const svg of document.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
});
addEventListener("afterprint", () => {
  folded.forEach((details) => (details.open = false));
  folded = [];
  document.querySelectorAll(".main-svg").forEach((svg) => svg.removeAttribute("viewBox"));
});
