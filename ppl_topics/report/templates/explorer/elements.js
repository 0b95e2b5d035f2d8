// The topic explorer's data, and how it makes elements. Users' text only ever becomes text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const topics = data.topics;
const MOST_PROBABLE = data.weights.length - 1;
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;

// What names a topic. It does not follow the relevance, so that a topic stays recognisable.
const topWords = (topic, count) =>
  topics[topic].rankings[MOST_PROBABLE].slice(0, count).map((word) => data.words[word]);
const describe = (topic, count) =>
  (topics[topic].name ? `${topics[topic].name}: ` : "") + topWords(topic, count).join(" ");

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) node.setAttribute(name, value);
  }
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

// A topic's whole name, and as many whole words as fit on one line.
function summaryOf(topic, count, ...start) {
  const { name } = topics[topic];
  const line = (...before) =>
    html("span", { class: "clip" }, ...before, topWords(topic, count).join(" "));
  return name ? html("span", {}, ...start, html("strong", {}, `${name} `), line()) : line(...start);
}

// Redrawing replaces buttons, so focus goes to the same button, or else to the one in its place.
function keepingFocus(redraw) {
  const focused = document.activeElement;
  const list = focused?.closest("[data-list]");
  const buttons = () => [...list.querySelectorAll("button")];
  const place = list && buttons().indexOf(focused);
  redraw();
  if (!list || focused.isConnected) return;
  const { topic, word } = focused.dataset;
  const same = buttons().find(({ dataset }) => dataset.topic === topic && dataset.word === word);
  (same ?? buttons()[place] ?? buttons().at(-1) ?? byId("search")).focus({ preventScroll: true });
}
