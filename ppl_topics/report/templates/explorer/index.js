// The list of topics: all of them, or those that the search found.

const MARGIN = 12;
const LEAST_HEIGHT = 240;

// The list sticks to the window, and ends with the window or the topic, so all of it is in view.
function fitIndex() {
  const { top, bottom } = document.querySelector(".detail").getBoundingClientRect();
  const room = Math.min(bottom, innerHeight - MARGIN) - Math.max(top, MARGIN);
  document.querySelector(".index").style.setProperty("--room", `${Math.max(room, LEAST_HEIGHT)}px`);
}

function showChosenRow() {
  fitIndex();
  const list = byId("topics");
  const row = list.querySelector("[aria-current]");
  const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
  list.scrollTop = Math.max(Math.min(list.scrollTop, row.offsetTop), lowest);
}

function drawIndex({ uses }) {
  const numbers = [...new Set([...(uses ?? topics).keys(), view.topic])];
  const order = view.order;
  if (!uses && order !== "number") numbers.sort((a, b) => topics[b][order] - topics[a][order]);
  const showsCoherence = !uses && order === "coherence";
  const value = (k) => uses ? uses.get(k) ?? 0 : topics[k][showsCoherence ? "coherence" : "share"];
  const largest = Math.max(...numbers.map(value), 1e-9);
  const rows = numbers.map((k) =>
    html(
      "button",
      {
        class: "topic",
        "data-topic": k,
        "aria-current": k === view.topic,
        // The list is one stop for Tab, and the arrow keys move within it.
        tabindex: k === view.topic ? 0 : -1,
        title: topWords(k, 10).join(" "),
      },
      html("b", {}, k),
      summaryOf(k, 8),
      html("span", { class: "figure" },
        uses && !uses.has(k) ? "–"
          : showsCoherence ? value(k).toFixed(3) : percent(value(k), uses ? 0 : 1)),
      bar(Math.max(value(k), 0) / largest),
    ));
  byId("topics").replaceChildren(...rows);
}
