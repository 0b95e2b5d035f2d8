// The topic explorer. Users' text only ever becomes text nodes, never markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const topics = data.topics;
const SUGGESTIONS = 10;
const comparable = (text) => text.normalize("NFKC").toLowerCase();
const searchKeys = data.words.map(comparable);
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;

let current = 0;
let matches = []; // the words that the search found; the first is the one shown

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("map").namespaceURI, tag), attributes, children);
const bar = (part, ...children) =>
  html("span", { class: part > 1 ? "bar cut" : "bar", style: `width:${percent(Math.min(part, 1))}` },
    ...children);

const ranking = (topic) => topics[topic].rankings[byId("relevance").value];
const topWords = (topic, count) => ranking(topic).slice(0, count).map((word) => data.words[word]);

// The share of the sought word's uses in each of its main topics; null if no word is sought.
function uses() {
  if (!matches.length) return null;
  const pairs = data.topicsOfWord[matches[0]];
  const shares = new Map();
  for (let at = 0; at < pairs.length; at += 2) shares.set(pairs[at], pairs[at + 1] / 100);
  return shares;
}

function drawIndex() {
  const found = uses();
  const order = byId("order").value;
  const numbers = [...(found ?? topics).keys()];
  if (!found && order !== "number") numbers.sort((a, b) => topics[b][order] - topics[a][order]);
  const showsCoherence = !found && order === "coherence";
  const value = (k) => found?.get(k) ?? topics[k][showsCoherence ? "coherence" : "share"];
  const largest = Math.max(...numbers.map(value), 1e-9);
  const rows = numbers.map((k) =>
    html(
      "button",
      { class: "topic", "data-topic": k, title: topWords(k, 10).join(" ") },
      html("b", {}, k),
      html("span", { class: "clip" }, topics[k].name ? html("strong", {}, `${topics[k].name}: `) : "",
        topWords(k, 8).join(" ")),
      html("span", { class: "figure" },
        showsCoherence ? value(k).toFixed(3) : percent(value(k), found ? 0 : 1)),
      bar(Math.max(value(k), 0) / largest),
    ));
  byId("topics").replaceChildren(...rows);
}

function drawMap() {
  const found = uses();
  const circles = topics.map((topic, k) => {
    const [x, y, r] = topic.circle.map((value) => 1000 * value);
    const size = Math.min(30, 1.05 * r);
    const word = topic.caption;
    // A Chinese character is about twice as wide as a Latin letter.
    const ems = [...word].reduce((sum, letter) => sum + (letter >= "\u2e80" ? 1 : 0.54), 0);
    const wordSize = Math.min(28, (1.7 * r) / ems);
    const named = r > 38 && wordSize > 17;
    return svg(
      "g",
      { "data-topic": k, style: `--use:${0.85 * Math.sqrt(found?.get(k) ?? 0)}` },
      svg("title", {}, `${k}: ${topWords(k, 6).join(" ")}`),
      svg("circle", { cx: x, cy: y, r }),
      svg("text", { x, y: named ? y - 18 : y, "font-size": size, "font-weight": 600 }, k),
      named ? svg("text", { x, y: y + 12, "font-size": wordSize }, word) : "",
    );
  });
  byId("map").replaceChildren(...circles);
}

function drawWords() {
  const words = ranking(current);
  const facts = topics[current].words;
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
      { class: word === matches[0] ? "word sought" : "word", "data-word": word, title },
      html("span", { class: "clip" }, data.words[word]),
      bar(whole(word) / longest, bar(probability / Math.min(whole(word), longest) || 0)),
      html("span", { class: "figure" }, percent(probability, 2)),
    );
  });
  byId("words").replaceChildren(...rows);
}

// The pieces of a text, with the topic's words marked.
function marked(text, words) {
  const letter = "[^\\P{L}\\p{Script=Han}]"; // of a script that parts its words by spaces
  const patterns = words
    .filter((word) => !/^\p{Script=Han}?$/u.test(word)) // a lone character is in many other words
    .sort((a, b) => b.length - a.length)
    .map((word) => {
      const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replaceAll("_", "[_ ]?");
      return /\p{Script=Han}/u.test(word) ? literal : `(?<!${letter})${literal}(?!${letter})`;
    });
  if (!patterns.length) return [text];
  const pieces = text.split(new RegExp(`(${patterns.join("|")})`, "iu"));
  return pieces.map((piece, at) => (at % 2 ? html("mark", {}, piece) : piece));
}

function drawTopic() {
  const topic = topics[current];
  byId("topic-name").replaceChildren(
    `Topic ${current} `, html("span", {}, topic.name ?? topWords(current, 3).join(" · ")));
  byId("topic-facts").textContent = `${percent(topic.share)} of the tokens` +
    (topic.coherence === null ? "" : ` · coherence (NPMI) ${topic.coherence.toFixed(3)}`);
  drawWords();

  const neighbours = topic.neighbours.map(([k, distance]) =>
    html(
      "button",
      { "data-topic": k },
      html("span", { class: "clip" }, html("b", {}, k), ` ${topWords(k, 5).join(" ")}`),
      html("span", { class: "figure", title: "Hellinger distance" }, distance.toFixed(2)),
    ));
  byId("neighbours").replaceChildren(
    neighbours.length ? html("h3", {}, "Nearest topics") : "", ...neighbours);

  const documents = topic.documents.map((doc) =>
    html(
      "article",
      {},
      html(
        "div",
        { class: "source" },
        html("b", { title: "This topic's share of the document" }, percent(doc.share, 0)),
        html("span", { class: "clip" }, doc.label ?? ""),
        html("span", { class: "clip", title: doc.id }, doc.id.replace(/^\d+$/, "document $&")),
      ),
      html("p", { dir: "auto" }, ...marked(doc.text ?? "", topWords(current, Infinity))),
    ));
  byId("documents").replaceChildren(...(documents.length ? documents : ["No document uses it."]));

  for (const node of document.querySelectorAll("[data-topic]")) {
    if (Number(node.dataset.topic) === current) node.setAttribute("aria-current", "true");
    else node.removeAttribute("aria-current");
  }
  const list = byId("topics");
  const row = list.querySelector("[aria-current]");
  if (row) {
    const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
    list.scrollTop = Math.max(Math.min(list.scrollTop, row.offsetTop), lowest);
  }
}

function draw() {
  byId("weight").textContent = `λ = ${data.weights[byId("relevance").value].toFixed(1)}`;
  drawIndex();
  drawMap();
  drawTopic();
}

// The word as typed comes first, then words that start with it, and the commoner before the rarer.
function wordsLike(typed) {
  const key = comparable(typed).replace(/\s+/g, "_");
  const spaced = comparable(typed);
  const closeness = (word) =>
    (data.words[word] === typed) +
    [key, spaced].includes(searchKeys[word]) +
    searchKeys[word].startsWith(key);
  return [...searchKeys.keys()]
    .filter((word) => searchKeys[word].includes(key) || searchKeys[word].includes(spaced))
    .sort((a, b) => closeness(b) - closeness(a))
    .slice(0, SUGGESTIONS + 1);
}

function search(keepTopic) {
  const typed = byId("search").value.trim();
  matches = typed ? wordsLike(typed) : [];
  const [word, ...others] = matches;
  const message = [];
  if (matches.length) {
    const total = data.totals[word];
    const summary = total ? ` has ${total.toLocaleString("en")} uses, mainly in:` : " never occurs.";
    message.push(html("p", {}, html("b", {}, data.words[word]), summary));
    message.unshift(...others.map((other) =>
      html("button", { class: "clip", "data-word": other }, data.words[other])));
    if (!keepTopic) current = data.topicsOfWord[word][0] ?? current;
  } else if (typed) {
    const scope = data.unsearched ? `${data.words.length.toLocaleString("en")} commonest ` : "";
    message.push(`None of the model's ${scope}words contains “${typed}”.`);
  }
  byId("found").replaceChildren(...message);
  byId("order").disabled = matches.length > 0;
  document.body.classList.toggle("searching", matches.length > 0);
  draw();
}

function choose(topic) {
  current = topic;
  history.replaceState(null, "", `#topic-${topic}`);
  drawTopic();
}

function followAddress() {
  const topic = Number(/^#topic-(\d+)$/.exec(location.hash)?.[1]);
  if (topic in topics) current = topic;
  search(true);
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("[data-topic], [data-word]");
  if (!target) return;
  if ("word" in target.dataset) {
    const again = Number(target.dataset.word) === matches[0];
    byId("search").value = again ? "" : data.words[target.dataset.word];
    search(target.classList.contains("word"));
  } else {
    choose(Number(target.dataset.topic));
    if (target.closest("#labels")) document.querySelector(".detail").scrollIntoView();
  }
});
byId("topics").addEventListener("keydown", (event) => {
  const row = event.target;
  const next = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[event.key];
  if (!next?.dataset.topic) return;
  event.preventDefault();
  next.focus();
  choose(Number(next.dataset.topic));
});
byId("search").addEventListener("input", () => search(false));
byId("relevance").addEventListener("input", draw);
byId("order").addEventListener("change", draw);
addEventListener("hashchange", followAddress);
followAddress();
