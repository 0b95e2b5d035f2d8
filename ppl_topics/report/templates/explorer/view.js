// All that the reader has chosen. The address holds it, so reloading, sharing and Back all work.

const FIRST_VIEW = {
  topic: 0, search: "", order: "number", relevance: MOST_PROBABLE, labels: "", pair: 0,
};
let view = FIRST_VIEW;
let gesture = null; // the one that is going on: its name, and the view before it

function addressOf({ topic, relevance, ...others }) {
  const chosen = Object.entries(others).filter(([name, value]) => value !== FIRST_VIEW[name]);
  if (relevance !== FIRST_VIEW.relevance) chosen.push(["relevance", data.weights[relevance]]);
  return [`#topic-${topic}`, ...(chosen.length ? [new URLSearchParams(chosen)] : [])].join("&");
}

// Whatever an address gets wrong keeps its default, and a search alone opens its topic.
function viewOf(address) {
  const given = new URLSearchParams(address.slice(1));
  const among = (name, value, allowed) => (allowed.includes(value) ? value : FIRST_VIEW[name]);
  const relevance = data.weights.indexOf(parseFloat(given.get("relevance")));
  const topic = Number(/^#topic-(\d+)/.exec(address)?.[1]);
  const search = given.get("search") ?? "";
  return {
    topic: topic in topics ? topic : bestTopicFor(search) ?? FIRST_VIEW.topic,
    search,
    order: among("order", given.get("order"), [...byId("order").options].map((one) => one.value)),
    relevance: among("relevance", relevance, [...data.weights.keys()]),
    labels: among("labels", given.get("labels"), ["descending", "ascending"]),
    pair: among("pair", Number(given.get("pair")), [...(data.changes?.pairs ?? []).keys()]),
  };
}

// One gesture, such as typing a word or dragging the slider, is one step for Back.
function change(changes, name = null) {
  const before = view;
  view = { ...view, ...changes };
  if (addressOf(view) !== addressOf(before)) {
    const goesOn = gesture?.name === name;
    history[goesOn ? "replaceState" : "pushState"](null, "", addressOf(view));
    if (!goesOn) gesture = name && { name, before };
  }
  draw();
}

function followAddress() {
  view = viewOf(location.hash);
  gesture = null;
  draw();
}
