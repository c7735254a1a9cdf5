// Draws every <div data-chart="ID">, whose figure is in the JSON script of that id.
(() => {
  // Told apart also by people with a colour vision deficiency.
  const COLOURS = ["#4477aa", "#ee7733", "#009988", "#cc3311", "#66ccee", "#aa3377", "#ccbb44", "#999999"];

  function draw(element) {
    const { data, layout } = JSON.parse(document.getElementById(element.dataset.chart).textContent);
    const style = getComputedStyle(document.body);
    const line = style.getPropertyValue("--chart-line");
    const axis = { gridcolor: line, zerolinecolor: line, automargin: true, fixedrange: true };
    const template = {
      layout: {
        colorway: COLOURS,
        font: { color: style.color, family: style.fontFamily },
        paper_bgcolor: "transparent",
        plot_bgcolor: "transparent",
        margin: { l: 8, r: 8, t: 8, b: 8 },
        legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
        hoverlabel: { namelength: -1 },
        xaxis: axis,
        yaxis: { ...axis, ticksuffix: " " },
      },
    };
    Plotly.react(element, data, { ...layout, template }, { displayModeBar: false, responsive: true });
  }

  const drawAll = () => document.querySelectorAll("[data-chart]").forEach(draw);
  for (const name of ["DOMContentLoaded", "themechange", "htmx:afterSettle"]) document.addEventListener(name, drawAll);
})();
