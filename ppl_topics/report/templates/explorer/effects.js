// How the chosen topic's prevalence changes with the metadata. Its numbers are in per cent.

const PLOT = { left: 42, right: 346, top: 8, bottom: 128, width: 360, height: 148 };
const ROWS_IN_VIEW = 7;
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const inPerCent = (value) => `${value.toFixed(2)}%`;
const withInterval = ([estimate, low, high], format) =>
  `${format(estimate)} (${low === null ? "no interval" : `${format(low)} to ${format(high)}`})`;

// Round values from 0 up to one that is no less than `most`.
function levelsUpTo(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = power * [1, 2, 5, 10].find((size) => 4 * size * power >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => +(at * step).toFixed(4));
}

function trendOf({ name, unit, values, places, ticks, dots, estimates, means }) {
  const [curve, observed] = [estimates[view.topic], means[view.topic]];
  const levels = levelsUpTo(Math.max(...curve.flat(), ...observed, 0.04));
  const x = (place) => PLOT.left + place * (PLOT.right - PLOT.left);
  const y = (value) => PLOT.bottom - (value / levels.at(-1)) * (PLOT.bottom - PLOT.top);
  const edge = (end) => curve.map((row, at) => `${x(places[at])},${y(row[end] ?? row[0])}`);
  const mostDocuments = Math.max(...dots.map(([, documents]) => documents));
  const [cursor, reading] = [svg("circle", { class: "cursor", r: 4 }), html("output", {})];
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, tabindex: 0, role: "img",
      "aria-label": `Prevalence over ${name}. The arrow keys read its values.` },
    ...levels.flatMap((level) => [
      svg("line", { x1: PLOT.left, x2: PLOT.right, y1: y(level), y2: y(level) }),
      svg("text", { x: PLOT.left - 5, y: y(level) + 4, "text-anchor": "end" }, `${level}%`),
    ]),
    ...ticks.map(([place, text]) =>
      svg("text", { x: x(place), y: PLOT.height - 4, "text-anchor": "middle" }, text)),
    svg("polygon", { points: [...edge(2), ...edge(1).reverse()].join(" ") }),
    ...dots.map(([place, documents], at) => svg("circle",
      { cx: x(place), cy: y(observed[at]), r: 1 + 1.5 * Math.sqrt(documents / mostDocuments) })),
    svg("polyline", { points: edge(0).join(" ") }),
    cursor,
  );
  const best = (score) => [...curve.keys()].reduce((a, b) => (score(b) > score(a) ? b : a));
  const peak = best((at) => curve[at][0]);
  let point;
  function read(at) {
    point = Math.max(0, Math.min(at, curve.length - 1));
    filled(cursor, { cx: x(places[point]), cy: y(curve[point][0]) }, []);
    reading.replaceChildren(html("b", {}, values[point]),
      `: ${withInterval(curve[point], inPerCent)}${point === peak ? ", the highest" : ""}`);
  }
  read(peak);
  picture.onpointermove = picture.onpointerdown = ({ clientX }) => {
    const { left, width } = picture.getBoundingClientRect();
    read(best((at) => -Math.abs(left + (width * x(places[at])) / PLOT.width - clientX)));
  };
  picture.onkeydown = ({ key }) => read(point + (key === "ArrowRight") - (key === "ArrowLeft"));
  const [first, last] = [0, -1].map((at) => `${inPerCent(curve.at(at)[0])} at ${values.at(at)}`);
  return html("div", { class: "trend" },
    html("h3", {}, `Prevalence over ${name}${unit && ` (${unit})`}`), reading, picture,
    html("p", { class: "quiet small" }, `From ${first} to ${last}.`));
}

function differencesOf({ name, reference, values, estimates, leftOut }) {
  const rows = estimates[view.topic] ?? [];
  const reach = 1.1 * Math.max(...rows.flat().map(Math.abs), 0.01);
  const x = (value) => `${50 + (50 * value) / reach}%`;
  const items = [...rows.keys()].sort((a, b) => rows[b][0] - rows[a][0]).map((at) => {
    const [estimate, low, high] = rows[at];
    return html("li", { class: (low > 0 || high < 0) && "sure" },
      html("span", {}, values[at]),
      svg("svg", { "aria-hidden": true },
        svg("line", { class: "zero", x1: "50%", x2: "50%", y1: 0, y2: "100%" }),
        svg("line", { x1: x(low ?? estimate), x2: x(high ?? estimate), y1: "50%", y2: "50%" }),
        svg("circle", { cx: x(estimate), cy: "50%", r: 3.5 })),
      html("span", { class: "figure" }, withInterval(rows[at], signed)));
  });
  const more = (rows.length > ROWS_IN_VIEW ? ` Scroll for all ${rows.length}.` : "") +
    (leftOut ? ` ${leftOut.toLocaleString("en")} more categories are left out.` : "");
  return html("div", { class: "differences" },
    html("h3", {}, `Differences by ${name}`),
    html("p", {}, "Percentage points more or less than ", html("b", {}, reference), `.${more}`),
    html("ol", { class: rows.length > ROWS_IN_VIEW && "long" }, ...items));
}

function drawEffects() {
  if (!data.effects) return;
  const { columns, terms, coefficients } = data.effects;
  byId("effects").replaceChildren(
    ...columns.map((column) => (column.places ? trendOf : differencesOf)(column)));
  byId("coefficients").replaceChildren(...coefficients[view.topic].map((row, at) =>
    html("tr", {}, html("th", { scope: "row" }, terms[at]),
      ...row.map((value) => html("td", { class: "number" }, value ?? "–")))));
}
