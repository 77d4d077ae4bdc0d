// Each <figure> holds its variants as JSON, in the order of its menus' combinations.
const narrow = matchMedia("(max-width: 700px)");

function fit(figure) {
  if (!narrow.matches) return;
  figure.layout.dragmode = false; // a finger scrolls the page
  figure.layout.font.size = 11;
  for (const { colorbar } of figure.data) {
    if (colorbar) Object.assign(colorbar, { orientation: "h", title: { ...colorbar.title, side: "top" } });
  }
  if (figure.layout.grid) {
    Object.assign(figure.layout.grid, { rows: 2, columns: 1 });
    figure.layout.height = 860;
    figure.data.forEach((trace, row) => (trace.domain = { row, column: 0 }));
  }
}

function keepStep(figure, plot) {
  const before = plot.layout?.sliders?.[0];
  const slider = figure.layout.sliders?.[0];
  const place = slider?.steps.findIndex((step) => step.label === before?.steps[before.active].label);
  if (!(place >= 0)) return;
  slider.active = place;
  figure.data.forEach((trace, side) => (trace.values = slider.steps[place].args[0].values[side]));
}

for (const panel of document.querySelectorAll("figure")) {
  const plot = panel.querySelector(".plot");
  const menus = [...panel.querySelectorAll("select")];
  const variants = JSON.parse(panel.querySelector("script").textContent);

  const draw = () => {
    const chosen = menus.reduce((place, menu) => place * menu.length + menu.selectedIndex, 0);
    const figure = structuredClone(variants[chosen]);
    fit(figure);
    keepStep(figure, plot);
    plot.style.height = `${figure.layout.height}px`;
    Plotly.newPlot(plot, figure.data, figure.layout, { displayModeBar: false });
  };
  draw();
  panel.addEventListener("change", draw);
  addEventListener("resize", () => plot.clientWidth !== plot.firstChild.firstChild.clientWidth && draw());

  panel.querySelector("button").addEventListener("click", () => {
    const filename = [panel.id, ...menus.map((menu) => menu.value)].join("-");
    Plotly.downloadImage(plot, { format: "svg", filename, width: null, height: null });
  });
}
