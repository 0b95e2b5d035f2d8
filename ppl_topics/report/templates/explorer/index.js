// The list of topics: all of them, or those that the search found.

function drawIndex({ uses }) {
  const numbers = [...(uses ?? topics).keys()];
  const order = view.order;
  if (!uses && order !== "number") numbers.sort((a, b) => topics[b][order] - topics[a][order]);
  const showsCoherence = !uses && order === "coherence";
  const value = (k) => uses?.get(k) ?? topics[k][showsCoherence ? "coherence" : "share"];
  const largest = Math.max(...numbers.map(value), 1e-9);
  const rows = numbers.map((k) =>
    html(
      "button",
      {
        class: "topic",
        "data-topic": k,
        "aria-current": k === view.topic,
        // The list is one stop for Tab, and the arrow keys move within it.
        tabindex: k === (numbers.includes(view.topic) ? view.topic : numbers[0]) ? 0 : -1,
        title: topWords(k, 10).join(" "),
      },
      html("b", {}, k),
      html("span", { class: "clip" }, topics[k].name ? html("strong", {}, `${topics[k].name}: `) : "",
        topWords(k, 8).join(" ")),
      html("span", { class: "figure" },
        showsCoherence ? value(k).toFixed(3) : percent(value(k), uses ? 0 : 1)),
      bar(Math.max(value(k), 0) / largest),
    ));
  const list = byId("topics");
  list.replaceChildren(...rows);
  const row = list.querySelector("[aria-current]");
  if (row) {
    const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
    list.scrollTop = Math.max(Math.min(list.scrollTop, row.offsetTop), lowest);
  }
}
