// Shows a Plotly figure with controls that a keyboard can reach, and its numbers as a table.
// Plotly's own legend and slider answer only to a mouse, so native controls take their place.

const NARROW = 520;
const LETTER = 7.5; // pixels, at most
const COLUMN = 380; // at a journal's 3.5 inches, 11 px text is then over 7 pt
const DASHES = { dash: "6 3", dot: "2 2", dashdot: "6 2 2 2" };
const ON_DARK = { "#222222": "#e8e8e8", "#444444": "#cccccc", "#666666": "#aaaaaa", "#e8e8e8": "#3a3a3a" };

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function plain(label) {
  const markup = String(label ?? "").replaceAll("<br>", " ");
  return new DOMParser().parseFromString(markup, "text/html").body.textContent;
}

function inert(text) {
  return make("span", { textContent: text }).innerHTML;
}

// The traces that a legend lists.
function seriesOf({ data, layout }) {
  const series = data.filter((trace) => ["scatter", "bar"].includes(trace.type) && trace.name);
  const listed = series.filter((trace) => trace.showlegend !== false);
  return (layout.showlegend ?? listed.length > 1) ? listed : [];
}

function swatch({ mode = "markers", line = {}, marker = {} }) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
  const shapes = {
    square: "M8 2h8v8H8z",
    diamond: "M12 1l5 5-5 5-5-5z",
    "triangle-up": "M12 1l5 9H7z",
    cross: "M11 1h2v4h4v2h-4v4h-2V7H7V5h4z",
  };
  const looks = mode.includes("lines")
    ? { d: "M0 6h24", stroke: line.color, "stroke-width": 3, "stroke-dasharray": DASHES[line.dash] ?? "none" }
    : { d: shapes[marker.symbol] ?? "M8 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0", fill: marker.color };
  for (const [name, value] of Object.entries(looks)) path.setAttribute(name, value);
  svg.setAttribute("aria-hidden", "true");
  return svg;
}

// The name of each node of a sunburst, from its top branch down, by id.
function pathsOf({ ids, parents, labels }) {
  const paths = new Map([[ids[0], ""]]);
  ids.slice(1).forEach((id, node) => {
    paths.set(id, [paths.get(parents[node + 1]), plain(labels[node + 1])].filter(Boolean).join(" / "));
  });
  return paths;
}

// The share of each node of a sunburst, with all that is under it.
function totalsOf({ ids, parents, values }) {
  const [totals, places] = [[...values], new Map(ids.map((id, node) => [id, node]))];
  for (let node = ids.length - 1; node > 0; node--) totals[places.get(parents[node])] += totals[node];
  return totals;
}

// An opened branch fills its disc, so the centre names the side and the share. With no share, the disc is hollow.
function nameCentre(trace, ink) {
  const [node, totals] = [trace.ids.indexOf(trace.level), totalsOf(trace)];
  const share = totals[node];
  const name = node ? `${trace.labels[0]}<br>${trace.labels[node]}` : trace.labels[0];
  trace.marker.line.width = totals.map((total) => Number(total > 0)); // an empty slice would leave a spike
  if (!share) {
    // Discs share their colours by id, so the hollow one has an id of its own. Its parent is where a click leads.
    const parent = node ? trace.parents[node] : trace.ids[0];
    const marker = { colors: [null, "rgba(0,0,0,0)"], line: { color: "#888888", width: 1 } };
    const hollow = { ids: [parent, "empty"], parents: ["", parent], labels: ["", `${name}<br>no interest`], values: [0, 1] };
    Object.assign(trace, hollow, { level: "empty", marker, insidetextfont: { color: ink }, hovertemplate: "", hoverinfo: "none" });
  } else if (node) {
    trace.labels[node] = `${name}<br>${share < 0.001 ? "under 0.1" : (100 * share).toFixed(1)}%`;
    trace.hovertemplate = trace.ids.map((_, each) => (each === node ? "%{label}<extra></extra>" : trace.hovertemplate));
  }
}

// A figure's numbers, as a header and rows.
function numbersOf({ data, layout }) {
  const [first] = data;
  const [x, y] = ["xaxis", "yaxis"].map((axis) => plain(layout[axis]?.title?.text));
  if (!first) return [["Nothing was logged"]];
  if (first.type === "sunburst") {
    const totals = data.map(totalsOf);
    const paths = [...pathsOf(first).values()];
    const rows = paths.map((path, node) => [path, ...totals.map((total) => `${(100 * total[node]).toFixed(1)}%`)]);
    return [["category", ...data.map(({ name }) => name)], ...rows.slice(1).sort(([a], [b]) => a.localeCompare(b))];
  }
  if (first.type === "heatmap") {
    const cell = (row, column) => `${first.z[row][column] ?? ""}${first.text?.[row][column] ?? ""}`;
    const rows = first.y.map((name, row) => [plain(name), ...first.x.map((_, column) => cell(row, column))]);
    return [[`${y} (rows), ${x} (columns)`, ...first.x.map(plain)], ...rows];
  }
  const drawn = data.filter((trace) => !trace.fill && trace.x);
  if (layout.hovermode === "x unified") {
    const cells = drawn.map((line) => {
      const band = data.find((trace) => trace.fill && trace.legendgroup === line.legendgroup) ?? { x: [] };
      const limits = (at) => (at < 0 ? "" : ` (${band.y[at]} to ${band.y.at(-1 - at)})`);
      return new Map(line.x.map((step, at) => [step, `${line.y[at] ?? ""}${limits(band.x.indexOf(step))}`]));
    });
    const steps = [...new Set(drawn.flatMap((line) => line.x))].sort((a, b) => a - b);
    const rows = steps.map((step) => [step, ...cells.map((own) => own.get(step) ?? "")]);
    return [[x, ...drawn.map(({ name }) => plain(name))], ...rows];
  }
  const cell = (trace, side, at) => {
    const [value, { array, arrayminus = array } = {}] = [trace[side][at], trace[`error_${side}`]];
    const limit = (by) => Number((value + by).toPrecision(4));
    return plain(value) + (array?.[at] == null ? "" : ` (${limit(-arrayminus[at])} to ${limit(array[at])})`);
  };
  const rows = drawn.flatMap((trace) =>
    trace.x.map((_, at) => {
      const name = [trace.name, trace.hovertext?.[at]].map(plain).filter(Boolean).join(": ");
      return [name, cell(trace, "x", at), cell(trace, "y", at)];
    }),
  );
  return [["mark", x, y], ...rows];
}

// The pixels that a heat map needs to show its numbers beside the names of its rows.
function roomFor({ data: [trace], layout }) {
  const decimals = trace?.texttemplate?.match(/\.(\d)f/)?.[1];
  if (!decimals) return 0;
  const longest = (texts) => Math.max(...texts.map((text) => text.length));
  const numbers = trace.z.flat().map((z, cell) => (z ?? 0).toFixed(decimals) + (trace.text?.flat()[cell] ?? ""));
  const names = trace.y.flatMap((name) => (layout.yaxis.labelalias[name] ?? name).split("<br>").map(plain));
  return 50 + 80 * (trace.colorbar.orientation !== "h") + LETTER * (longest(names) + trace.x.length * (longest(numbers) + 0.5));
}

// Lays a figure out for a width in pixels. Numbers that do not fit their cells are left to the table.
function fit(figure, width) {
  figure.layout.width = width;
  for (const trace of figure.data) if (trace.type === "sunburst") nameCentre(trace, figure.layout.font.color);
  if (width < NARROW) narrow(figure, width);
  if (roomFor(figure) > width) figure.data[0].texttemplate = figure.data[0].text ? "%{text}" : "";
}

function narrow({ data, layout }, width) {
  if (layout.yaxis?.type === "category") {
    const { labelalias = {} } = layout.yaxis;
    const names = [...new Set(data.flatMap(({ y }) => y))];
    const lines = names.map((name) => wrapped(plain(labelalias[name] ?? name), 16).map(inert));
    layout.yaxis.labelalias = Object.fromEntries(names.map((name, row) => [name, lines[row].join("<br>")]));
    layout.height = Math.max(layout.height, 110 + names.length * (4 + 15 * Math.max(...lines.map((own) => own.length))));
  }
  layout.dragmode = false; // a finger scrolls the page
  layout.font.size = 12;
  for (const { colorbar } of data) {
    if (!colorbar) continue;
    // Placed against the plot and not its container, a level bar pulls the x axis's title onto the ticks.
    const place = { orientation: "h", yref: "container", y: 1, yanchor: "top" };
    Object.assign(colorbar, place, { title: { ...colorbar.title, side: "bottom" } });
    layout.height += 80;
  }
  if (layout.grid) {
    Object.assign(layout.grid, { rows: 2, columns: 1 });
    layout.height = 2 * width + 60;
    data.forEach((trace, row) => (trace.domain = { row, column: 0 }));
  }
}

function darkened(figure) {
  const recoloured = (key, value) => (key.endsWith("bgcolor") ? "rgba(0,0,0,0)" : (ON_DARK[value] ?? value));
  const dark = JSON.parse(JSON.stringify(figure, recoloured));
  dark.layout.hoverlabel.bgcolor = "#303030";
  return dark;
}

// Lines of at most so many letters, unless a word is longer. Chinese and Japanese have no spaces, and break anywhere.
function wrapped(text, most) {
  const end = "(?:(?=\\s|$)|(?<=\\S[-/_]|[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}]))";
  return text.match(new RegExp(`\\S.{0,${most - 1}}${end}|\\S+?${end}`, "gu")) ?? [];
}

class FigureView {
  #figure;
  #hidden = new Set(); // what the reader has chosen outlasts the figure
  #step;
  #branch = "";

  constructor(element, title) {
    this.title = title;
    this.controls = make("div", { className: "controls" });
    this.plot = make("div", { className: "plot", role: "img", ariaLabel: `${title}. Its numbers follow as a table.` });
    this.table = make("div", { className: "scrolls", tabIndex: 0, role: "region", ariaLabel: `Numbers: ${title}` });
    this.numbers = make("details", { ontoggle: () => this.#tabulate() }, make("summary", {}, "Numbers"), this.table);
    element.append(this.controls, this.plot, this.numbers);
    const resized = () => this.#figure && this.plot.clientWidth !== this.plot.layout?.width && this.draw();
    new ResizeObserver(() => requestAnimationFrame(() => this.printing || resized())).observe(this.controls);
  }

  show(figure, dark = false) {
    this.#figure = dark ? darkened(figure) : figure;
    const { data, layout } = this.#figure;
    const steps = layout.sliders?.[0]?.steps.map(({ label }) => label);
    const offered = JSON.stringify([dark, steps, data[0]?.ids, seriesOf(figure).map(({ name, line }) => [name, line])]);
    if (offered !== this.offered) {
      const tree = data[0]?.type === "sunburst" ? [this.#branches(data[0]), ...(steps ? [this.#slider(steps)] : [])] : [];
      this.controls.replaceChildren(...tree, ...seriesOf(this.#figure).map((trace) => this.#switch(trace)));
    }
    this.offered = offered;
    this.draw();
  }

  draw(width = this.plot.clientWidth) {
    const figure = this.#chosen();
    if (seriesOf(figure).length) figure.layout.showlegend = false;
    fit(figure, width);
    this.plot.style.height = `${figure.layout.height}px`;
    Plotly.react(this.plot, figure.data, figure.layout, { displayModeBar: false });
    this.plot.removeAllListeners("plotly_sunburstclick");
    this.plot.on("plotly_sunburstclick", ({ nextLevel, points: [{ data }] }) => {
      if (data.level === "empty") nextLevel = data.ids[0]; // Plotly leads nowhere from a leaf
      const menu = this.controls.querySelector("select");
      const option = [...menu.options].find(({ value }) => value === nextLevel);
      if (option) option.selected = true;
      menu.onchange();
      return false;
    });
    this.#tabulate();
  }

  // Saves the figure at the width of a journal's column, under a title that says what was chosen.
  save(filename, choices) {
    const figure = this.#chosen();
    const { layout } = figure;
    const width = COLUMN;
    fit(figure, width);
    const where = [...choices, this.#branch, layout.meta?.step && `step ${layout.meta.step}`].filter(Boolean);
    const lines = [this.title, where.join(", "), ...(layout.meta?.notes ?? [])].flatMap((text) => wrapped(text, Math.floor(width / LETTER)));
    const text = lines.map(inert).join("<br>");
    layout.title = { text, font: { size: 12 }, x: 0.02, xanchor: "left", y: 1, yanchor: "top", pad: { t: 16 } };
    layout.margin.t += 16 * lines.length + 6;
    layout.height += 16 * lines.length + 10 * seriesOf(figure).length;
    for (const { colorbar } of figure.data) if (colorbar) Object.assign(colorbar, { y: 0, yanchor: "bottom" });
    layout.legend = { ...layout.legend, yref: "container", y: 0, yanchor: "bottom" };
    return Plotly.downloadImage(figure, { format: "svg", filename, width, height: layout.height });
  }

  // A copy of the figure with the reader's choices made.
  #chosen() {
    const figure = structuredClone(this.#figure);
    const group = (trace) => trace.legendgroup ?? trace.name;
    const hidden = seriesOf(figure).filter(({ name }) => this.#hidden.has(name));
    for (const trace of figure.data) trace.visible = !hidden.map(group).includes(group(trace));
    const step = figure.layout.sliders?.[0]?.steps.find(({ label }) => label === this.#step);
    delete figure.layout.sliders;
    if (step) figure.layout.meta.step = step.label;
    figure.data.forEach((trace, side) => {
      if (trace.type !== "sunburst") return;
      trace.values = step?.args[0].values[side] ?? trace.values;
      trace.level = this.controls.querySelector("select").value;
    });
    Object.assign(figure.layout.legend, { itemclick: false, itemdoubleclick: false });
    return figure;
  }

  #switch(trace) {
    const box = make("input", { type: "checkbox", checked: !this.#hidden.has(trace.name) });
    box.onchange = () => {
      this.#hidden[box.checked ? "delete" : "add"](trace.name);
      this.draw();
    };
    return make("label", { className: "series" }, box, swatch(trace), plain(trace.name));
  }

  #slider(steps) {
    const slider = make("input", { type: "range", name: "step", min: 0, max: steps.length - 1 });
    const shown = make("span", { className: "step", ariaHidden: "true" });
    const tell = () => (shown.textContent = slider.ariaValueText = steps[slider.value]);
    slider.value = steps.includes(this.#step) ? steps.indexOf(this.#step) : slider.max;
    slider.oninput = () => {
      this.#step = tell();
      this.draw();
    };
    slider.onpointerdown = () => slider.focus(); // Safari leaves the focus on the last menu
    tell();
    return make("label", { className: "slider" }, "step", slider, shown);
  }

  #branches(tree) {
    const parents = new Set(tree.parents);
    const branches = [...pathsOf(tree)].filter(([id]) => parents.has(id)).sort(([, a], [, b]) => a.localeCompare(b));
    if (!branches.some(([, path]) => path === this.#branch)) this.#branch = "";
    const options = branches.map(([id, path]) => new Option(path || "all", id, false, path === this.#branch));
    const menu = make("select", { name: "branch" }, ...options);
    menu.onchange = () => {
      this.#branch = branches[menu.selectedIndex][1];
      this.draw();
    };
    return make("label", {}, "branch", menu);
  }

  #tabulate() {
    if (!this.numbers.open) return;
    const [header, ...rows] = numbersOf(this.#chosen());
    const heading = (scope) => (text) => make("th", { scope }, text);
    const row = ([name, ...cells]) =>
      make("tr", {}, heading("row")(name), ...cells.map((text) => make("td", { className: "number" }, text)));
    const head = make("thead", {}, make("tr", {}, ...header.map(heading("col"))));
    this.table.replaceChildren(make("table", {}, head, make("tbody", {}, ...rows.map(row))));
  }
}
