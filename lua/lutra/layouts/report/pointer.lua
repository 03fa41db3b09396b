-- What the report's charts do in the browser. A tap, a click or the arrow keys choose a part, whose values are then
-- written under the chart. A chart over time also says what went on then, and puts the time in the page's address.
return [[
function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}
function distance(part, x) {
  const { left, right } = part.getBoundingClientRect();
  return Math.max(left - x, x - right, 0);
}
function nearest(row, x) {
  const parts = [...row.children], distances = parts.map((part) => distance(part, x));
  return parts[distances.lastIndexOf(Math.min(...distances))];
}
function values(part) {
  let name = part.parentNode.previousElementSibling;
  while (name?.matches("span:empty")) name = name.previousElementSibling?.previousElementSibling;
  const text = part.title.replaceAll("\n", ", ") || (part.matches(".gap") ? "not traced" : "none");
  return name?.matches("span") ? `${name.textContent}, ${text}` : text;
}
function choose(part) {
  const chart = part.closest(".columns, .heat, .lanes"), times = chart.closest(".times");
  for (const other of (times ?? chart).querySelectorAll(".chosen")) other.classList.remove("chosen");
  part.classList.add("chosen");
  chart.readout.replaceChildren(element("b", values(part)));
  if (!times) return;
  const x = [...part.parentNode.children].indexOf(part), time = times.querySelector("ol").children[x];
  const link = Object.assign(element("a", "Link to this time"), { href: `#${times.id}-${x}` });
  const command = element("code", `${times.dataset.command} ${time.dataset.window}`);
  chart.readout.append(element("span", `${time.textContent} `), link, command);
  history.replaceState(null, "", link.href);
}
for (const chart of document.querySelectorAll(".columns, .heat, .lanes")) {
  const isFlat = chart.matches(".columns"), times = chart.closest(".times");
  const rows = isFlat ? [chart] : [...chart.querySelectorAll(":scope > div:not(:last-child):not(:empty)")];
  if (!rows[0]?.firstElementChild) continue;
  chart.readout = times?.querySelector(".readout") ?? Object.assign(element("output", ""), { className: "readout" });
  if (times) times.append(chart.readout);
  else (isFlat ? chart.closest(".histogram") ?? chart.nextElementSibling : chart).after(chart.readout);
  Object.assign(chart, { tabIndex: 0, role: "group", ariaLabel: "A chart. The arrow keys read its values." });
  for (const row of rows) row.addEventListener("click", (event) => choose(nearest(row, event.clientX)));
  chart.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const part = chart.querySelector(".chosen"), row = part?.parentNode ?? rows[0];
    const across = (step) => {
      const other = rows[rows.indexOf(row) + step], place = part.getBoundingClientRect();
      return other && nearest(other, (place.left + place.right) / 2);
    };
    const move = {
      ArrowLeft: () => part.previousElementSibling, ArrowRight: () => part.nextElementSibling,
      ArrowUp: () => across(-1), ArrowDown: () => across(1),
      Home: () => row.firstElementChild, End: () => row.lastElementChild,
    }[event.key];
    if (!move) return;
    event.preventDefault();
    choose(part ? move() ?? part : row.firstElementChild);
  });
}
function followAddress() {
  const [, id, x] = location.hash.match(/^#(\w+)-(\d+)$/) ?? [];
  const times = document.getElementById(id), part = times?.querySelector(".columns, .heat > div")?.children[x];
  if (!part) return;
  choose(part);
  times.closest("section").scrollIntoView();
}
addEventListener("hashchange", followAddress);
followAddress();
]]
