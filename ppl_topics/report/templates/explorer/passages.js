// Passages of the chosen topic's documents: the typical ones, or those with the words sought.

function marksOf({ marks }) {
  const found = [];
  for (let at = 0; at < marks.length; at += 3) {
    found.push({ start: marks[at], end: marks[at + 1], word: marks[at + 2] });
  }
  return found;
}

// The pieces of a text. Where marks overlap, as in a phrase, the word sought wins.
function marked(passage, sought) {
  const letters = [...(passage.text ?? "")]; // marks count code points
  const all = marksOf(passage);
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

// One from each document: first those with most of the words, and then with most of the topic.
function passagesWith(sought) {
  const held = (passage) =>
    sought.filter((word) => marksOf(passage).some((mark) => mark.word === word)).length;
  const found = topics[view.topic].documents.filter(held);
  found.sort((a, b) => held(b) - held(a) || b.share - a.share);
  return found.filter(({ doc }, at) => found.findIndex((other) => other.doc === doc) === at);
}

function drawPassages({ words }) {
  const all = topics[view.topic].documents;
  const found = passagesWith(words);
  const articles = (found.length ? found : all)
    .slice(0, data.documentsShown)
    .map((passage) =>
      html(
        "article",
        {},
        html(
          "div",
          { class: "source" },
          html("b", { title: "This topic's share of the document" }, percent(passage.share, 0)),
          html("span", { class: "clip" }, passage.label ?? ""),
          html("span", { class: "clip", title: passage.id },
            passage.id.replace(/^\d+$/, "document $&")),
        ),
        html("p", { dir: "auto" }, ...marked(passage, words)),
      ));
  const quoted = words.map((word) => `“${data.words[word]}”`).join(" or ");
  if (words.length && !found.length && all[0]?.text) {
    const notice = `None of the passages that this page keeps of the topic has ${quoted}.`;
    articles.unshift(html("div", { class: "notice" }, notice));
  }
  byId("documents-heading").textContent =
    found.length ? `Passages with ${quoted}` : "Typical documents";
  byId("documents").replaceChildren(...(articles.length ? articles : ["No document uses it."]));
}
