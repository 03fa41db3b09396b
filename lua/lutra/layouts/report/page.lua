-- The report's frame, look and sorting. The page may load nothing, as its policy tells the browser.
local lutra = require "lutra"

local STYLE = [[
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --text: #1c2330; --faint: #5d6778;
  --rule: #e2e5ea; --wash: #f0f2f5; --s1: #2f6fd6; --s2: #e8963a; --s3: #a9b3c3; --good: #1a7f4b; --bad: #c2372b }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --text: #e3e7ee; --faint: #98a2b3; --rule: #2c3340;
    --wash: #232935; --s1: #5b9bf8; --s2: #f0a75a; --s3: #5c677b; --good: #55c98c; --bad: #f47c70 } }
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 1320px; padding: 24px 20px 40px; background: var(--page);
  color: var(--text); font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums }
h1 { margin: 0; font-size: 24px; overflow-wrap: anywhere }
h2 { display: inline; margin: 0 10px 0 0; font-size: 17px }
header p, footer, .note, figcaption, .top, .axis, dt, .heat span { color: var(--faint) }
header p { margin: 2px 0 8px }
nav { display: flex; flex-wrap: wrap; gap: 2px 16px }
nav a { color: var(--s1); text-decoration: none }
footer { margin-top: 16px; font-size: 12px }
section { margin-top: 16px; padding: 16px 18px; background: var(--card); border: 1px solid var(--rule);
  border-radius: 8px }
section > div:first-child { margin-bottom: 12px; overflow-wrap: anywhere }
p { margin: 10px 0 4px }
.good { color: var(--good) } .bad { color: var(--bad) }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(170px, 1fr)); gap: 8px; margin: 0 }
dl div { display: flex; flex-direction: column; justify-content: space-between; padding: 8px 10px;
  background: var(--wash); border-radius: 6px; overflow-wrap: anywhere }
dl .wide { grid-column: span 2 }
dt { font-size: 12px } dd { margin: 0; font-size: 16px; font-weight: 600 }
.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 13px }
th, td { padding: 4px 8px; border-bottom: 1px solid var(--rule); text-align: left }
td { white-space: nowrap } td.long { min-width: 19em; white-space: normal; overflow-wrap: anywhere }
tbody tr:last-child td { border: 0 }
tbody tr:hover { background: var(--wash) }
.n { width: 1%; text-align: right; white-space: nowrap }
th button { padding: 0; border: 0; background: none; color: var(--faint); font: inherit;
  white-space: nowrap; cursor: pointer }
th[aria-sort] button { color: var(--text) }
th[aria-sort=ascending] button::after { content: " ▲" } th[aria-sort=descending] button::after { content: " ▼" }
.bar { width: 13%; min-width: 70px } .bar div { display: flex; height: 10px }
.s1 { background: var(--s1) } .s2 { background: var(--s2) } .s3 { background: var(--s3) }
.up { background: var(--bad) } .down { background: var(--good) }
.legend { display: flex; gap: 12px; font-size: 12px; color: var(--faint); white-space: nowrap }
.legend i { display: inline-block; width: 9px; height: 9px; margin-right: 4px; border-radius: 2px }
.grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(330px, 100%), 1fr)); gap: 6px 28px }
figure { margin: 0 0 12px; min-width: 0 } .axis + .scroll { margin-top: 10px }
figcaption { color: var(--text); font-weight: 600; font-size: 13px; overflow: hidden; text-overflow: ellipsis;
  white-space: nowrap }
.top, .axis { display: flex; justify-content: space-between; font-size: 11px }
.columns { display: flex; gap: 1px; height: 110px; border-top: 1px dashed var(--rule);
  border-bottom: 1px solid var(--faint) }
.columns b { display: flex; flex: 1; flex-direction: column-reverse; min-width: 0 }
.columns b:hover { background: var(--wash) } .columns i { min-height: 1px }
.indented { margin: 0 0 6px 72px }
.heat { display: grid; grid-template-columns: 64px 1fr; gap: 1px 8px; font-size: 11px; line-height: 13px }
.heat > span { text-align: right; align-self: center; white-space: nowrap }
.heat > div:not(.axis) { display: flex; gap: 1px; background: var(--wash) }
.heat i, .heat b { flex: 1 } .heat i { background: var(--s1) }
.square .heat { max-width: 460px; grid-template-columns: auto 1fr } .square .heat :is(i, b) { aspect-ratio: 1 }
]]

-- Empty cells go last, whichever way a column is sorted.
local SCRIPT = [[
for (const title of document.querySelectorAll("th")) {
  title.addEventListener("click", () => {
    const isNumber = title.classList.contains("n"), body = title.closest("table").tBodies[0];
    const sorted = title.getAttribute("aria-sort");
    const sign = (sorted ? sorted === "ascending" : isNumber) ? -1 : 1;
    const key = (row) => isNumber ? row.cells[title.cellIndex].dataset.v : row.cells[title.cellIndex].textContent;
    const order = (a, b) => !a - !b || sign * (isNumber ? a - b : a.localeCompare(b));
    body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
    for (const other of title.parentNode.cells) other.removeAttribute("aria-sort");
    title.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  });
}
]]

local HEAD = [[
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
]]

local SECTION =
  '<section id="s%d"><div><h2>%s</h2><span class="note">%s</span></div>\n%s</section>\n'

---All arguments are markup.
---@param file file*
---@param title string
---@param about string
---@param sections { title: string, note: string, body: string }[]
return function(file, title, about, sections)
  file:write(HEAD, "<title>", title, "</title>\n<style>\n", STYLE, "</style>\n")
  file:write("<header><h1>", title, "</h1><p>", about, "</p><nav>")
  for index, section in ipairs(sections) do
    file:write(('<a href="#s%d">%s</a>'):format(index, section.title))
  end
  file:write "</nav></header>\n"
  for index, section in ipairs(sections) do
    file:write(SECTION:format(index, section.title, section.note, section.body))
  end
  file:write(
    "<footer>Made by lutra ",
    lutra.version,
    ". Click a column's title to sort by it.</footer>\n"
  )
  file:write("<script>\n", SCRIPT, "</script>\n</html>\n")
end
