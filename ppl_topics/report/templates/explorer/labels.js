// Which labels use the chosen topic most and least: two short lists, and the order of the table.

const labelRows = [...(byId("labels")?.tBodies[0].rows ?? [])];

function labelList(heading, labels) {
  const items = labels.map(([label, documents, share]) =>
    html("li", {},
      html("span", {}, html("span", { class: "name" }, label), " ",
        html("small", { class: "quiet" }, `(${documents.toLocaleString("en")})`)),
      html("span", { class: "figure" }, percent(share))));
  return html("div", {}, html("h3", {}, heading), html("ol", {}, ...items));
}

function drawLabels() {
  if (labelRows.length < 2) return;
  const shares = topics[view.topic].labelShares;
  const descending = [...shares.keys()].sort((a, b) => shares[b] - shares[a]);
  const ascending = [...descending].reverse();
  const [most, least] = topics[view.topic].labelEnds;
  byId("label-ranking").replaceChildren(
    labelList("Labels that use it most", most),
    labelList("And least", least),
    html("p", { class: "quiet small" }, "Of all labels. Each has its number of documents."),
  );
  const order = { descending, ascending }[view.labels] ?? [...shares.keys()];
  byId("labels").tBodies[0].append(...order.map((label) => labelRows[label]));
  byId("labels").querySelectorAll("[data-column]").forEach(({ parentElement: heading }, k) => {
    heading.ariaSort = k === view.topic && view.labels ? view.labels : null;
  });
}
