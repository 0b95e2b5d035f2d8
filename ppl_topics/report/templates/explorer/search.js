// From what was typed to the model's words, and the topics that have them all.

const SUGGESTIONS = 10;
const UNSPACED = /^[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}ー]+$/u;
const comparable = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "").replaceAll("ı", "i")
    .replace(/\s+/g, "_");
const searchKeys = data.words.map(comparable);
const knownKeys = new Set(searchKeys);

// The word as typed comes first, then words that start with it, and the commoner before the rarer.
function wordsLike(typed) {
  const key = comparable(typed);
  const closeness = (word) =>
    (data.words[word] === typed) + (data.words[word] === typed.toLowerCase()) +
    (searchKeys[word] === key) + searchKeys[word].startsWith(key);
  return [...searchKeys.keys()]
    .filter((word) => searchKeys[word].includes(key))
    .sort((a, b) => closeness(b) - closeness(a))
    .slice(0, SUGGESTIONS + 1);
}

// Runs of parts, each the longest that the model knows as one word.
function longestRuns(parts, separator) {
  const runs = [];
  for (let start = 0, end; start < parts.length; start = end) {
    const run = () => parts.slice(start, end).join(separator);
    end = parts.length;
    while (end > start + 1 && !knownKeys.has(comparable(run()))) end -= 1;
    runs.push(run());
  }
  return runs;
}

function termsOf(typed) {
  if (knownKeys.has(comparable(typed))) return [typed];
  return longestRuns(typed.split(/[\s,，、]+/).filter(Boolean), " ").flatMap((term) =>
    UNSPACED.test(term) && !wordsLike(term).length ? longestRuns([...term], "") : [term]);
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

// `uses` has the topics with every word, by the least of their shares; null if nothing was found.
function find(typed) {
  const terms = typed.trim() ? termsOf(typed.trim()) : [];
  const matches = terms.map(wordsLike);
  const missing = terms.filter((_, at) => !matches[at].length);
  if (!terms.length || missing.length) return { words: [], others: [], missing, uses: null };
  const words = [...new Set(matches.map(([word]) => word))];
  const each = words.map(usesOf);
  const shared = [...each[0].keys()]
    .filter((k) => each.every((uses) => uses.has(k)))
    .map((k) => [k, Math.min(...each.map((uses) => uses.get(k)))]);
  const uses = new Map(shared.sort((a, b) => b[1] - a[1]));
  return { words, others: matches.at(-1).slice(1), missing, uses };
}

function drawFound({ words, others, missing, uses }) {
  const message = others.map((other) =>
    html("button", { class: "clip", "data-word": other }, data.words[other]));
  if (missing.length) {
    const scope = data.unsearched ? `${data.words.length.toLocaleString("en")} commonest ` : "";
    message.push(`None of the model's ${scope}words contains “${missing.join("” or “")}”.`);
  } else if (words.length) {
    const named = words.flatMap((word) => [" and ", html("b", {}, data.words[word])]).slice(1);
    const total = data.totals[words[0]];
    const ofOne = total ? ` has ${total.toLocaleString("en")} uses, mainly in:` : " never occurs.";
    const ofSeveral = uses.size ? " are used together in:" : " share none of their main topics.";
    message.push(html("p", {}, ...named, words.length > 1 ? ofSeveral : ofOne));
  }
  byId("found").replaceChildren(...message);
}
