-- What a flame graph's page does in the browser. Names reach the page only as `textContent`.
return [[
const ROW = 20, NARROWEST = 0.5, NARROWEST_NAMED = 24; // pixels
const [graph, search, matched, details, out, reset, data] =
  ["graph", "search", "matched", "details", "out", "reset", "frames"].map((id) => document.getElementById(id));

// Each frame is followed by those below it.
const all = [];
for (const [row, start, total, colour, name, module, figures, before, after] of JSON.parse(data.textContent)) {
  const parent = all[row - 1], depth = parent ? parent.depth + 1 : 0;
  const frame = { parent, depth, start, total, colour, name, module, figures, before, after, children: [] };
  parent?.children.push(frame);
  all.push(frame);
}
const root = all[0], isDifference = root.before !== null;
const hasMerged = all.some((frame) => frame.name === "[narrow frames]");
let zoomed = root, current = root, matches = [], boxes = new Map(), frameOf = new Map();

function describe(frame) {
  const [name, module, figures] = details.children;
  name.textContent = frame.name;
  module.textContent = frame.module;
  figures.textContent = frame.figures;
}

// A frame above the zoomed one fills its row.
function placed(tag, { depth, start, total }) {
  const element = document.createElement(tag), isInside = depth > zoomed.depth;
  element.style.top = `${depth * ROW}px`;
  element.style.left = `${isInside ? 100 * (start - zoomed.start) / zoomed.total : 0}%`;
  element.style.width = `${isInside ? 100 * total / zoomed.total : 100}%`;
  return element;
}

function boxOf(frame, pixels) {
  const box = placed("div", frame);
  box.className = `c-${frame.colour}`;
  box.classList.toggle("above", frame.depth < zoomed.depth);
  box.classList.toggle("match", frame.isMatch);
  box.classList.toggle("thin", pixels < 3);
  if (!(pixels < NARROWEST_NAMED)) box.textContent = frame.name;
  boxes.set(frame, box);
  frameOf.set(box, frame);
  return box;
}

// Children that are too narrow to draw are hatched together, or else they would look like self time.
function draw() {
  const scale = graph.clientWidth / zoomed.total, waiting = [zoomed], drawn = document.createDocumentFragment();
  let deepest = 0;
  boxes = new Map();
  frameOf = new Map();
  for (let frame = zoomed.parent; frame; frame = frame.parent) drawn.append(boxOf(frame, Infinity));
  for (const frame of waiting) {
    drawn.append(boxOf(frame, frame.total * scale));
    deepest = Math.max(deepest, frame.depth);
    const runs = [];
    let run;
    for (const child of frame.children) {
      if (child.total * scale >= NARROWEST) {
        waiting.push(child);
        run = undefined;
      } else if (run) {
        run.total += child.total;
      } else {
        runs.push(run = { ...child });
      }
    }
    for (const wide of runs.filter(({ total }) => total * scale >= 2)) {
      drawn.append(placed("span", wide));
      deepest = Math.max(deepest, wide.depth);
    }
  }
  graph.replaceChildren(drawn);
  graph.style.height = `${(deepest + 1) * ROW}px`;
  out.disabled = reset.disabled = zoomed === root;
  select(boxes.has(current) ? current : zoomed);
}

function select(frame) {
  boxes.get(current)?.classList.remove("current");
  current = frame;
  boxes.get(frame).classList.add("current");
  describe(frame);
}

function zoom(frame) {
  zoomed = frame;
  draw();
}

// A frame that is not drawn is zoomed to.
function goTo(frame) {
  if (!frame) return;
  if (!boxes.has(frame)) zoom(frame);
  select(frame);
  boxes.get(frame).scrollIntoView({ block: "nearest" });
}

function neighbour(step) {
  const row = [...boxes.keys()].filter((frame) => frame.depth === current.depth);
  return row[row.indexOf(current) + step];
}

function widestChild() {
  const drawn = current.children.filter((frame) => boxes.has(frame));
  return (drawn.length ? drawn : current.children).toSorted((a, b) => b.total - a.total)[0];
}

// A match below another adds nothing to the share.
function find() {
  const wanted = search.value.toLowerCase();
  for (const frame of all) {
    frame.isMatch = wanted !== "" && frame !== root && frame.name.toLowerCase().includes(wanted);
    frame.isCovered = frame.parent?.isMatch || frame.parent?.isCovered;
  }
  matches = all.filter((frame) => frame.isMatch).sort((a, b) => b.total - a.total);
  const outermost = matches.filter((frame) => !frame.isCovered);
  const sum = (key) => outermost.reduce((soFar, frame) => soFar + frame[key], 0);
  const share = (key) => `${(100 * sum(key) / root[key] || 0).toFixed(2)}%`;
  const shares = isDifference ? `${share("before")} before, ${share("after")} after` : `${share("total")} of all`;
  const count = matches.length === 1 ? "1 frame" : `${matches.length} frames`;
  matched.textContent = wanted && `Matched: ${count}, ${hasMerged ? "at least " : ""}${shares}`;
  graph.classList.toggle("searched", wanted !== "");
  draw();
}

const zoomOut = () => zoom(zoomed.parent ?? root);
const KEYS = {
  ArrowUp: () => goTo(current.parent),
  ArrowDown: () => goTo(widestChild()),
  ArrowLeft: () => goTo(neighbour(-1)),
  ArrowRight: () => goTo(neighbour(1)),
  Home: () => goTo(zoomed),
  Enter: () => zoom(current),
  Backspace: zoomOut,
  Escape: () => zoom(root),
};
graph.addEventListener("keydown", (event) => {
  if (!Object.hasOwn(KEYS, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key]();
});
graph.addEventListener("click", (event) => {
  const frame = frameOf.get(event.target);
  if (!frame) return;
  current = frame;
  zoom(frame);
});
graph.addEventListener("mousemove", (event) => describe(frameOf.get(event.target) ?? current));
graph.addEventListener("mouseleave", () => describe(current));
search.addEventListener("input", find);
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter") goTo(matches[(matches.indexOf(current) + 1) % matches.length]);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.select();
});
out.addEventListener("click", zoomOut);
reset.addEventListener("click", () => zoom(root));
addEventListener("resize", draw);
graph.classList.toggle("difference", isDifference);
find();
]]
