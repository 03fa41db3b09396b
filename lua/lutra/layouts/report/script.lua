-- What the report's lists do in the browser: they sort, filter, and say when they are wider than the screen.
-- Empty cells go last, whichever way a column is sorted.
return [[
for (const title of document.querySelectorAll("th")) {
  title.addEventListener("click", () => {
    const isNumber = title.classList.contains("n"), body = title.closest("table").tBodies[0];
    const sorted = title.getAttribute("aria-sort");
    const descends = sorted === "ascending" || (isNumber && sorted !== "descending");
    const key = (row) => isNumber ? row.cells[title.cellIndex].dataset.v : row.cells[title.cellIndex].textContent;
    const compare = isNumber ? (a, b) => a - b : new Intl.Collator(undefined, { numeric: true }).compare;
    const order = (a, b) => !a - !b || (descends ? compare(b, a) : compare(a, b));
    body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
    for (const other of title.parentNode.cells) other.removeAttribute("aria-sort");
    title.setAttribute("aria-sort", descends ? "descending" : "ascending");
    title.closest(".scroll").scrollTop = 0;
  });
}
for (const list of document.querySelectorAll(".list")) {
  const [filter, count, hint, box] = ["input", "output", ".hint", ".scroll"].map((part) => list.querySelector(part));
  const rows = [...list.querySelector("tbody").rows], all = count.textContent;
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join("\n").toLowerCase());
  filter.addEventListener("input", () => {
    const wanted = filter.value.trim().toLowerCase();
    rows.forEach((row, at) => { row.hidden = !texts[at].includes(wanted); });
    count.textContent = wanted ? `${rows.filter((row) => !row.hidden).length} of ${all}` : all;
  });
  new ResizeObserver(() => { hint.hidden = box.scrollWidth <= box.clientWidth + 1; }).observe(box);
}
]]
