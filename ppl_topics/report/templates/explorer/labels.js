// Which labels use the chosen topic most and least: two short lists, and the order of the table.

const LABELS_LISTED = 5;
const labelRows = [...(byId("labels")?.tBodies[0].rows ?? [])];

function labelList(heading, labels) {
  const items = labels.map((label) =>
    html("li", {}, html("span", { class: "clip" }, data.labels[label]),
      html("span", { class: "figure" }, percent(topics[view.topic].labelShares[label]))));
  return html("div", {}, html("h3", {}, heading), html("ol", {}, ...items));
}

function drawLabels() {
  if (data.labels.length < 2) return;
  const shares = topics[view.topic].labelShares;
  const descending = [...shares.keys()].sort((a, b) => shares[b] - shares[a]);
  const ascending = [...descending].reverse();
  const count = Math.min(LABELS_LISTED, Math.floor(shares.length / 2));
  byId("label-ranking").replaceChildren(
    labelList("Labels that use it most", descending.slice(0, count)),
    labelList("And least", ascending.slice(0, count)),
  );
  const order = { descending, ascending }[view.labels] ?? [...shares.keys()];
  byId("labels").tBodies[0].append(...order.map((label) => labelRows[label]));
  byId("labels").querySelectorAll("[data-column]").forEach(({ parentElement: heading }, k) => {
    heading.ariaSort = k === view.topic && view.labels ? view.labels : null;
  });
}
