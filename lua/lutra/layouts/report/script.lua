-- What the report's lists do in the browser: they sort, filter, and say when they are wider than the screen.
-- Empty cells go last, whichever way a column is sorted. `pointer.lua` has what the charts do.
return require "lutra.layouts.report.pointer"
  .. [[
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
  const apply = () => {
    const words = filter.value.toLowerCase().match(/\S+/g) ?? [];
    rows.forEach((row, at) => { row.hidden = !words.every((word) => texts[at].includes(word)); });
    count.textContent = words.length ? `${rows.filter((row) => !row.hidden).length} of ${all}` : all;
  };
  filter.addEventListener("input", apply);
  // A browser puts the text back after the page is shown again, and sends no event for that.
  addEventListener("pageshow", () => setTimeout(apply));
  new ResizeObserver(() => {
    hint.hidden = box.scrollWidth <= box.clientWidth + 1;
    // A name that is cut opens when it gets the focus.
    const cut = [...box.querySelectorAll(".long > div")].filter((name) => name.scrollHeight > name.clientHeight + 1);
    for (const name of cut) if (!name.querySelector("details")) name.tabIndex = 0;
  }).observe(box);
}
]]
