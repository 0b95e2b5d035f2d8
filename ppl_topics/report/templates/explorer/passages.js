// Passages of documents: the chosen topic's typical ones, or those with all the words sought.

const passages = topics.flatMap(({ documents }, topic) => documents.map((passage) => {
  const marks = [];
  for (let at = 0, start = 0; at < passage.marks.length; at += 3) {
    start += passage.marks[at];
    marks.push({ start, end: start + passage.marks[at + 1], word: passage.marks[at + 2] });
  }
  return { ...passage, topic, marks };
}));

const passagesHolding = (words) =>
  passages.filter(({ marks }) => words.every((word) => marks.some((mark) => mark.word === word)));

// The pieces of a text. Where marks overlap, as in a phrase, the word sought wins.
function marked(passage, sought) {
  const letters = [...(passage.text ?? "")]; // marks count code points
  const all = passage.marks;
  const wanted = all.filter(({ word }) => sought.includes(word));
  const isClear = ({ start, end }) => wanted.every((one) => one.end <= start || end <= one.start);
  const pieces = [];
  let done = 0;
  for (const mark of all) {
    const isSought = wanted.includes(mark);
    if (mark.start < done || !(isSought || (shownWords().includes(mark.word) && isClear(mark)))) {
      continue;
    }
    const word = letters.slice(mark.start, mark.end).join("");
    pieces.push(letters.slice(done, mark.start).join(""));
    pieces.push(html("mark", { class: isSought && "sought" }, word));
    done = mark.end;
  }
  return [...pieces, letters.slice(done).join("")];
}

// One from each document. Those that have several words just as they were typed come first, and
// then the chosen topic's, by its share.
function passagesWith(sought) {
  const isPhrase = ({ marks }) =>
    marks.some((_, first) => sought.every((word, at) => marks[first + at]?.word === word));
  const isOwn = ({ topic }) => topic === view.topic;
  const found = passagesHolding(sought);
  found.sort((a, b) => isPhrase(b) - isPhrase(a) || isOwn(b) - isOwn(a) || b.share - a.share);
  const seen = new Set();
  return found.filter(({ doc }) => !seen.has(doc) && seen.add(doc));
}

function articleOf(passage, sought) {
  const { topic } = passage;
  const share = percent(passage.share, 0);
  return html(
    "article",
    {},
    html(
      "div",
      { class: "source" },
      html("b", { title: "The topic's share of the document" }, topic === view.topic
        ? share : html("button", { "data-topic": topic }, `${share} topic ${topic}`)),
      html("span", {}, passage.label ?? ""),
      html("span", {}, passage.id.replace(/^\d+$/, "document $&")),
    ),
    html("p", { dir: "auto" }, ...marked(passage, sought)),
  );
}

function drawPassages({ words }) {
  const isSearch = words.length && passages.some(({ text }) => text);
  const found = isSearch ? passagesWith(words) : passages.filter((one) => one.topic === view.topic);
  const named = quoted(words.map((word) => data.words[word]));
  const none = isSearch
    ? `None of the ${passages.length.toLocaleString("en")} passages that this page keeps has ` +
      `${named}${words.length > 1 ? " together" : ""}.`
    : "No document uses it.";
  byId("documents-heading").textContent = isSearch ? `Passages with ${named}` : "Typical documents";
  byId("documents").replaceChildren(...(found.length
    ? found.slice(0, data.documentsShown).map((passage) => articleOf(passage, words))
    : [html("div", { class: "notice" }, none)]));
}
