// Reading what was typed as the texts were read. The model's own words, spellings and stop words
// say where a term begins and ends, so the rules that counted them are not repeated here.

const rules = data.rules;
// In these scripts no space need end a word. Korean joins its particles to the word before.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{Script=${script}}`).join("") + "ーｰ";
const LETTER = `(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}\\p{Cf}])`;
// A term is made of pieces: whole words, single letters of a script without spaces, and signs.
const PIECE = new RegExp(`${LETTER}+(?:['’]${LETTER}+)*|\\S\\p{M}*`, "gu");
const ALL_UNSPACED = new RegExp(`^[${UNSPACED}\\p{M}]+$`, "u");
const SILENT = new RegExp(
  `[\\u0300-\\u036f]|(?<=\\p{L})["״*:·•](?=\\p{L})|(?<=[${UNSPACED}])_(?=[${UNSPACED}])`, "gu");
const MOST_PIECES = 24;

// Words have the same key if they differ only in capitals, accents or what joins their parts.
const keyOf = (text) =>
  text.replace(/[^\0-\x7f]/g, (letter) => rules.letters[letter] ?? letter)
    .normalize("NFKD").toLowerCase().replaceAll("ı", "i").replaceAll("ς", "σ")
    .replace(/[\s_\p{Pd}]+/gu, "_").replace(SILENT, "");

// The model's words come first, with the commoner before the rarer. A stop word has no `word`.
const entries = [
  ...data.words.map((spelling, word) => [spelling, word]),
  ...rules.spellings,
  ...rules.stopWords.map((spelling) => [spelling, null]),
].map(([spelling, word]) => ({ spelling, word, key: keyOf(spelling) }));
const entriesOfKey = byKey(entries);
const { endings = [], patterns, stems = [] } = rules.stemming ?? {};
const endingKeys = endings.map((texts) => texts.map(keyOf));
const stemsOfKey = byKey(
  stems.map(([stem, pattern], word) => ({ key: keyOf(stem), word, takes: patterns[pattern] })));

function byKey(items) {
  const groups = new Map(items.map(({ key }) => [key, []]));
  for (const item of items) groups.get(item.key).push(item);
  return groups;
}

// Of the entries with the text's key, the one whose capitals and accents are most like its own.
function entryFor(text) {
  const letters = (one) => [...one.normalize("NFKD").toLowerCase()].sort().join("");
  const closeness = ({ spelling }) => (spelling === text) + (spelling === text.toLowerCase()) +
    (letters(spelling) === letters(text));
  return entriesOfKey.get(keyOf(text))?.reduce((a, b) => (closeness(b) > closeness(a) ? b : a));
}

// The commonest word whose stem is left once an ending is changed, if that stem takes the ending.
const wordByStem = (key) => endingKeys.flatMap(([ending, end], at) => {
  const stem = key.endsWith(ending) && key.slice(0, key.length - ending.length) + end;
  return stemsOfKey.get(stem)?.filter(({ takes }) => takes[at] === "1") ?? [];
}).sort((a, b) => a.word - b.word)[0]?.word;

// A text's `word` is null for a stop word, and undefined if the model lacks it.
function wordFor(text) {
  const entry = entryFor(text);
  return entry ? entry.word : wordByStem(keyOf(text));
}

// What one stretch of the query may be, and the cost of taking it so. Known words cost least.
function readingOf(text, numPieces, isBeingTyped) {
  let word = wordFor(text);
  if (word === undefined && numPieces === 1 && /.['’]./.test(text)) {
    // Of "nation's" and "l'économie" the longest part counts.
    word = wordFor(text.split(/['’]/).reduce((a, b) => (b.length > a.length ? b : a)));
  }
  if (word !== undefined) {
    return { word, cost: 1 - Math.log1p(data.totals[word] ?? data.tokens) / 1000 };
  }
  const key = keyOf(text);
  const completed =
    isBeingTyped && entries.find((one) => one.word !== null && one.key.startsWith(key));
  if (completed) return { word: completed.word, cost: 2 };
  return { cost: numPieces === 1 || ALL_UNSPACED.test(text) ? 1.3 + 0.8 * numPieces : Infinity };
}

// The cheapest way to cut the query into terms. Signs that are part of no word are passed over.
function termsOf(query) {
  const pieces = [...query.matchAll(PIECE)];
  const best = [{ cost: 0, terms: [] }]; // for each number of pieces
  pieces.forEach((last, at) => {
    const end = last.index + last[0].length;
    const isSign = !/[\p{L}\p{N}]/u.test(last[0]);
    const isPassed = isSign && !Number.isInteger(entryFor(last[0])?.word);
    best.push(isPassed ? { ...best[at], cost: best[at].cost + 0.01 } : { cost: Infinity });
    for (let first = at; first >= 0 && at - first < MOST_PIECES; first -= 1) {
      const start = pieces[first].index;
      const text = query.slice(start, end);
      const isBeingTyped =
        end === query.length && !isSign && !/\p{L}/u.test(query[start - 1] ?? "");
      const { word, cost } = readingOf(text, at - first + 1, isBeingTyped);
      const total = best[first].cost + cost;
      if (total < best[at + 1].cost) {
        best[at + 1] = { cost: total, terms: [...best[first].terms, { text, start, word }] };
      }
    }
  });
  return best.at(-1).terms;
}
