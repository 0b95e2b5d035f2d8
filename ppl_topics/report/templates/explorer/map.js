// The map: a circle for each topic, and lines from the chosen one to its nearest.

const LINKS_SHOWN = 3;
const LINE_HEIGHT = 1.45; // of a Chinese font, which is the tallest that a page may get
const circleOf = (topic) => topics[topic].circle.map((value) => 1000 * value);
// A Chinese character is about twice as wide as a Latin letter.
const ems = (text) => [...text].reduce((sum, letter) => sum + (letter >= "\u2e80" ? 1 : 0.62), 0);

// The number, and a word if there is room, all inside the circle.
function labelOf(topic) {
  const [x, y, r] = circleOf(topic);
  const word = topics[topic].caption;
  const wordSize = Math.min(24, (1.7 * r) / ems(word));
  const named = r > 36 && wordSize > 15;
  const size = Math.min(28, (named ? 0.55 : 1.15) * r, (1.6 * r) / ems(`${topic}`));
  const above = named ? (LINE_HEIGHT * (size + wordSize)) / 2 - 12 : 0;
  return [
    svg("text", { x, y: y - above, "font-size": size, "font-weight": 600 }, topic),
    named ? svg("text", { x, y: y + 12, "font-size": wordSize }, word) : "",
  ];
}

function linkTo(topic) {
  const [[x, y, r], [toX, toY, toR]] = [view.topic, topic].map(circleOf);
  const length = Math.hypot(toX - x, toY - y);
  const [alongX, alongY] = [(toX - x) / length, (toY - y) / length];
  return svg("line", {
    x1: x + r * alongX, y1: y + r * alongY, x2: toX - toR * alongX, y2: toY - toR * alongY,
  });
}

function drawMap({ uses }) {
  const nearest = topics[view.topic].neighbours.slice(0, LINKS_SHOWN).map(([k]) => k);
  const circles = topics.map((_, k) => {
    const [cx, cy, r] = circleOf(k);
    return svg(
      "g",
      {
        "data-topic": k,
        "aria-current": k === view.topic,
        class: nearest.includes(k) && "near",
        style: `--use:${0.85 * Math.sqrt(uses?.get(k) ?? 0)}`,
      },
      svg("title", {}, `${k}: ${describe(k, 6)}`),
      svg("circle", { cx, cy, r }),
      ...labelOf(k),
    );
  });
  byId("map").replaceChildren(...nearest.map(linkTo), ...circles);
}
