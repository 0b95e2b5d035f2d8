// The chosen topic: its name, its words, and the topics that are like it or go with it.

const shownWords = () => topics[view.topic].rankings[view.relevance];

function drawWords(sought) {
  const words = shownWords();
  const facts = topics[view.topic].words;
  // The light bar is as much longer than the dark one as the word is used in other topics too.
  const whole = (word) => facts[word][0] / (facts[word][1] || 1);
  const likeliest = Math.max(...words.map((word) => facts[word][0]));
  // One very common word must not squeeze the rest, so its light bar is cut short.
  const longest = Math.min(Math.max(...words.map(whole)), 1.5 * likeliest);
  const rows = words.map((word) => {
    const [probability, ownShare] = facts[word];
    const title = `${data.words[word]}: ${data.totals[word].toLocaleString("en")} uses, ` +
      `${percent(ownShare, 0)} of them in this topic`;
    return html(
      "button",
      { class: sought.includes(word) ? "word sought" : "word", "data-word": word, title },
      html("span", { class: "name" }, data.words[word]),
      bar(whole(word) / longest, bar(probability / Math.min(whole(word), longest) || 0)),
      html("span", { class: "figure" }, percent(probability, 2)),
    );
  });
  byId("words").replaceChildren(...rows);
}

function drawOthers(id, heading, others, meaning) {
  const rows = others.map(([k, value]) =>
    html(
      "button",
      { "data-topic": k },
      summaryOf(k, 5, html("b", {}, k), " "),
      html("span", { class: "figure", title: meaning }, value.toFixed(2)),
    ));
  byId(id).replaceChildren(rows.length ? html("h3", { title: meaning }, heading) : "", ...rows);
}

function drawTopic({ words }) {
  const topic = topics[view.topic];
  byId("topic-name").replaceChildren(
    `Topic ${view.topic} `, html("span", {}, topic.name ?? topWords(view.topic, 3).join(" · ")));
  byId("topic-facts").textContent = `${percent(topic.share)} of the tokens` +
    (topic.coherence === null ? "" : ` · coherence (NPMI) ${topic.coherence.toFixed(3)}`);
  drawWords(words);
  drawOthers("neighbours", "Nearest topics", topic.neighbours, "Hellinger distance");
  drawOthers("correlated", "Shares documents most and least with", topic.correlated,
    "Correlation of the two topics' proportions across documents");
}
