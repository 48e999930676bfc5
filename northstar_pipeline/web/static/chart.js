// Draws each series of views/charts.py with Plotly, in the page's colours.
"use strict";

for (const element of document.querySelectorAll("[data-series]")) {
  const { kind, axis, points } = JSON.parse(element.dataset.series);
  const style = getComputedStyle(element);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  const each = (field) => points.map((point) => point[field]);
  const labelled = points.filter((_, turn) => turn % Math.ceil((points.length * 20) / element.clientWidth) === 0);
  const labels = { tickvals: labelled.map(({ place }) => place), ticktext: labelled.map(({ label }) => label) };
  const axes = { labels, date: { type: "date" }, linear: { tickformat: ".15~g" } };
  const trace = {
    type: kind === "bars" ? "bar" : "scatter",
    mode: "lines+markers",
    x: each("place"),
    y: each("value"),
    hovertext: each("title"),
    hoverinfo: "text",
    marker: { color: colour("bar"), size: points.length < 100 ? 7 : 3 },
  };
  const layout = {
    margin: { t: 14, r: 24, b: 30, l: 50 },
    font: { family: style.fontFamily, size: 11.5, color: colour("muted") },
    paper_bgcolor: colour("surface"),
    plot_bgcolor: colour("surface"),
    hovermode: "closest",
    hoverdistance: -1,
    hoverlabel: { bgcolor: colour("surface"), bordercolor: colour("edge"), font: { color: colour("text") } },
    dragmode: false,
    xaxis: { automargin: true, showgrid: false, zeroline: false, ...axes[axis] },
    // From zero, so that heights can be compared.
    yaxis: { automargin: true, rangemode: "tozero", tickformat: ",.15~g", gridcolor: colour("line"), zerolinecolor: colour("edge") },
  };
  Plotly.newPlot(element, [trace], layout, { responsive: true, displayModeBar: false });
}
