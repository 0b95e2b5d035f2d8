// How the chosen topic's words differ between periods or groups, if the model lets them.

const changes = data.changes;

function pathPicture(path, low, high) {
  const top = Math.max(...high);
  const points = (values) => values.map((value, place) =>
    `${(100 * place / (values.length - 1)).toFixed(1)},${(29 - 28 * value / top).toFixed(1)}`);
  return svg("svg", { viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": true },
    svg("polygon", { points: [...points(high), ...points(low).reverse()].join(" ") }),
    svg("polyline", { points: points(path).join(" ") }));
}

function changeList(heading, words) {
  const items = words.map(([word, path, low, high]) => {
    const ends = [0, path.length - 1];
    const title = ends.map((at) => `${percent(low[at], 2)} to ${percent(high[at], 2)}`).join(", then ");
    return html("li", { title }, html("span", {}, word), pathPicture(path, low, high),
      html("span", { class: "figure" }, ends.map((at) => percent(path[at], 2)).join(" → ")));
  });
  return html("div", {}, html("h3", {}, heading), html("ol", {}, ...items));
}

function drawChanges() {
  if (!changes) return;
  const { top, changed } = changes.topics[view.topic];
  const isCommon = (word) => top.every((words) => words.includes(word));
  byId("group-words").replaceChildren(...top.map((words, row) =>
    html("tr", {}, html("th", { scope: "row" }, changes.rows[row]),
      html("td", {}, ...words.flatMap((word) =>
        [html("span", { class: isCommon(word) && "quiet" }, word), " "])))));
  const [first, second] = changes.pairs[view.pair];
  const [rose, fell] = changed[view.pair];
  const isTime = changes.kind === "period";
  byId("changed-words").replaceChildren(
    changeList(isTime ? "Rose most" : `More in ${second}`, rose),
    changeList(isTime ? "Fell most" : `More in ${first}`, fell),
  );
  if (byId("pair")) byId("pair").value = view.pair;
}
