// From the terms of a search to the topics that have them all, and a note of how it was read.

const SUGGESTIONS = 10;
const quoted = (texts) => new Intl.ListFormat("en-GB").format(texts.map((text) => `“${text}”`));

// Other words that hold a term: those that start with it, and then the commoner before the rarer.
function wordsLike({ text, word }) {
  const key = keyOf(text);
  const holding =
    entries.filter((one) => ![null, word].includes(one.word) && one.key.includes(key));
  holding.sort((a, b) => b.key.startsWith(key) - a.key.startsWith(key));
  return [...new Set(holding.map((one) => one.word))].slice(0, SUGGESTIONS);
}

// The share of a word's uses in each of its main topics, and in any that lists it.
function usesOf(word) {
  const pairs = data.topicsOfWord[word];
  const shares = new Map();
  for (let at = 0; at < pairs.length; at += 2) shares.set(pairs[at], pairs[at + 1] / 100);
  topics.forEach(({ words }, k) => {
    if (!shares.has(k) && words[word]?.[0] * topics[k].share * data.tokens >= 1) {
      shares.set(k, words[word][1]);
    }
  });
  return shares;
}

// `uses` has the topics with every word, by the least of their shares; null if there is no word.
function find(query) {
  const terms = termsOf(query);
  const words = [...new Set(terms.map(({ word }) => word).filter(Number.isInteger))];
  if (!words.length) return { terms, words, uses: null };
  const each = words.map(usesOf);
  const shared = [...each[0].keys()]
    .filter((k) => each.every((uses) => uses.has(k)))
    .map((k) => [k, Math.min(...each.map((uses) => uses.get(k)))]);
  return { terms, words, uses: new Map(shared.sort((a, b) => b[1] - a[1])) };
}

// Words may mean something else together than apart, so their passages choose the topic.
function bestTopicFor(query) {
  const { words, uses } = find(query);
  const scores = new Map([...(uses?.keys() ?? [])].map((topic) => [topic, 0]));
  for (const { topic, share } of words.length > 1 ? passagesHolding(words) : []) {
    scores.set(topic, (scores.get(topic) ?? 0) + share);
  }
  return [...scores].sort((a, b) => b[1] - a[1])[0]?.[0];
}

function notesOn(terms) {
  const ignored = (kind, why) => {
    const texts = [...new Set(terms.filter(({ word }) => word === kind).map(({ text }) => text))];
    return texts.length ? [`Ignored ${why(texts.length > 1)}: ${quoted(texts)}.`] : [];
  };
  const scope = data.unsearched ? `${data.words.length.toLocaleString("en")} commonest ` : "";
  return [
    ...ignored(null, (several) => (several ? "as stop words" : "as a stop word")),
    ...ignored(undefined, () => `as not among the model's ${scope}words`),
    ...terms
      .filter(({ text, word }) => Number.isInteger(word) && keyOf(text) !== entries[word].key)
      .map(({ text, word }) => `“${text}” is read as “${data.words[word]}”.`),
  ];
}

function drawFound({ terms, words, uses }) {
  const message = (terms.length ? wordsLike(terms.at(-1)) : []).map((other) =>
    html("button", { "data-word": other }, data.words[other]));
  message.push(...notesOn(terms).map((note) => html("p", { class: "note quiet" }, note)));
  if (words.length) {
    const named = words.flatMap((word) => [" and ", html("b", {}, data.words[word])]).slice(1);
    const total = data.totals[words[0]];
    const ofOne = total ? ` has ${total.toLocaleString("en")} uses, mainly in:` : " never occurs.";
    const ofSeveral = uses.size ? " share these topics:" : " share none of their main topics.";
    message.push(html("p", {}, ...named, words.length > 1 ? ofSeveral : ofOne));
  }
  byId("found").replaceChildren(...message);
}
