// Every action changes the view, and the whole page is drawn from the view.

function draw() {
  const found = find(view.search);
  if (byId("search").value !== view.search) byId("search").value = view.search;
  byId("order").value = view.order;
  byId("order").disabled = Boolean(found.uses);
  byId("relevance").value = view.relevance;
  byId("weight").textContent = `λ = ${data.weights[view.relevance].toFixed(1)}`;
  document.body.classList.toggle("searching", Boolean(found.uses));
  keepingFocus(() => {
    for (const part of [drawFound, drawIndex, drawMap, drawTopic, drawEffects, drawChanges,
      drawPassages, drawLabels]) {
      part(found);
    }
  });
  showChosenRow();
}

// A search that finds nothing leaves the topic as it was, and not where its first letters led.
function searchFor(search, name) {
  const { topic } = gesture?.name === "typing" ? gesture.before : view;
  change({ search, topic: bestTopicFor(search) ?? topic }, name);
}

function chooseWord(word, isSuggestion) {
  const { terms, words } = find(view.search);
  if (isSuggestion) searchFor(view.search.slice(0, terms.at(-1).start) + data.words[word]);
  else change({ search: words.includes(word) ? "" : data.words[word] });
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-topic], [data-word], [data-column]");
  const { topic, word, column } = target?.dataset ?? {};
  if (topic) change({ topic: Number(topic) });
  if (word) chooseWord(Number(word), byId("found").contains(target));
  if (column) {
    const isAgain = Number(column) === view.topic && view.labels === "descending";
    const top = target.getBoundingClientRect().top;
    change({ topic: Number(column), labels: isAgain ? "ascending" : "descending" });
    scrollBy(0, target.getBoundingClientRect().top - top); // the topic above changed its height
  }
});
byId("topics").addEventListener("keydown", (event) => {
  const row = event.target;
  const next = {
    ArrowUp: row.previousElementSibling,
    ArrowDown: row.nextElementSibling,
    Home: byId("topics").firstElementChild,
    End: byId("topics").lastElementChild,
  }[event.key];
  if (!next?.dataset.topic) return;
  event.preventDefault();
  next.focus();
  change({ topic: Number(next.dataset.topic) });
});
byId("search").addEventListener("input", ({ target }) => searchFor(target.value, "typing"));
// A search is over when the reader presses Enter, leaves the box, or types over all of it.
byId("search").addEventListener("change", () => { gesture = null; });
byId("search").addEventListener("beforeinput", ({ target, isComposing }) => {
  const selected = target.selectionEnd - target.selectionStart;
  if (selected && selected === target.value.length && !isComposing) gesture = null;
});
byId("relevance").addEventListener("input", ({ target }) =>
  change({ relevance: Number(target.value) }, "sliding"));
byId("order").addEventListener("change", ({ target }) => change({ order: target.value }));
byId("pair")?.addEventListener("change", ({ target }) => change({ pair: Number(target.value) }));
addEventListener("scroll", fitIndex);
addEventListener("resize", showChosenRow);
addEventListener("popstate", followAddress);
followAddress();
