"use strict";
for (const chart of JSON.parse(document.getElementById("charts").textContent)) {
  const axis = (own) => ({ automargin: true, gridcolor: "#e9edf3", zerolinecolor: "#c9d0db", fixedrange: true, ...own });
  const layout = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1b2330" },
    margin: { l: 44, r: 12, t: 8, b: 40 },
    showlegend: false,
    hovermode: "closest",
    dragmode: false, // or a finger on a plot would not scroll the page
    ...chart.layout,
    height: undefined, // the element has it, and keeps its place before the plot is drawn
    xaxis: axis(chart.layout.xaxis),
    yaxis: axis(chart.layout.yaxis),
  };
  Plotly.newPlot("plot-" + chart.name, chart.data, layout, { responsive: true, displayModeBar: false });
}

// A link to a plan unfolds it.
function unfold() {
  let element = document.getElementById(location.hash.slice(1));
  for (; element; element = element.parentElement) {
    if (element.tagName === "DETAILS") element.open = true;
  }
}
addEventListener("hashchange", unfold);
unfold();
