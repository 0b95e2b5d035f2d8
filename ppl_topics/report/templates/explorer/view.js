// All that the reader has chosen. The address holds it, so reloading, sharing and Back all work.

const FIRST_VIEW = {
  topic: 0, search: "", order: "number", relevance: MOST_PROBABLE, labels: "", pair: 0,
};
let view = FIRST_VIEW;
let lastGesture = null;

function addressOf({ topic, relevance, ...others }) {
  const chosen = Object.entries(others).filter(([name, value]) => value !== FIRST_VIEW[name]);
  if (relevance !== FIRST_VIEW.relevance) chosen.push(["relevance", data.weights[relevance]]);
  return [`#topic-${topic}`, ...(chosen.length ? [new URLSearchParams(chosen)] : [])].join("&");
}

// Whatever an address gets wrong keeps its default.
function viewOf(address) {
  const given = new URLSearchParams(address.slice(1));
  const among = (name, value, allowed) => (allowed.includes(value) ? value : FIRST_VIEW[name]);
  const relevance = data.weights.indexOf(parseFloat(given.get("relevance")));
  return {
    topic: among("topic", Number(/^#topic-(\d+)/.exec(address)?.[1]), [...topics.keys()]),
    search: given.get("search") ?? "",
    order: among("order", given.get("order"), [...byId("order").options].map((one) => one.value)),
    relevance: among("relevance", relevance, [...data.weights.keys()]),
    labels: among("labels", given.get("labels"), ["descending", "ascending"]),
    pair: among("pair", Number(given.get("pair")), [...(data.changes?.pairs ?? []).keys()]),
  };
}

// One gesture, such as typing a word or dragging the slider, is one step for Back.
function change(changes, gesture = null) {
  const before = addressOf(view);
  view = { ...view, ...changes };
  if (addressOf(view) !== before) {
    const goesOn = gesture && gesture === lastGesture;
    history[goesOn ? "replaceState" : "pushState"](null, "", addressOf(view));
    lastGesture = gesture;
  }
  draw();
}

function followAddress() {
  view = viewOf(location.hash);
  lastGesture = null;
  draw();
}
