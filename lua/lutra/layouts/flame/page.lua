-- A flame graph as a page. The frames are data, of which the script draws those that are wide enough.
local SCRIPT = require "lutra.layouts.flame.script"
local boxes = require "lutra.layouts.flame.boxes"
local html = require "lutra.layouts.report.markup"
local lutra = require "lutra"
local write_page = require "lutra.layouts.report.page"

local page = { FRAMES = 15000 }

local STYLE = [[
body { max-width: none } nav { display: none }
.controls { position: sticky; top: 0; z-index: 2; padding: 6px 0; background: var(--card) }
.controls .tools { margin: 0 0 6px; gap: 6px 8px }
.controls input { flex: 1 1 120px; width: 120px; max-width: 280px }
section > .note { margin: 2px 0; font-size: 13px; overflow-wrap: anywhere }
.controls button { padding: 4px 10px; border: 1px solid var(--faint); border-radius: 6px; background: var(--wash);
  color: var(--text); font: inherit; font-size: 14px; cursor: pointer }
.controls button:disabled { opacity: .5; cursor: default }
#matched { color: var(--text); font-size: 13px }
#details { height: 56px; overflow: auto; padding: 5px 8px; border-radius: 6px; background: var(--wash);
  font-size: 13px; overflow-wrap: anywhere }
#details bdi { font-weight: 600 } #details span { color: var(--faint) } #details output { display: block }
#graph { position: relative; margin: 6px 0 10px; overflow: hidden; outline: none; user-select: none }
#graph div { position: absolute; height: 19px; overflow: hidden; box-shadow: inset -1px 0 var(--card);
  color: #12151b; font-size: 12px; line-height: 19px; text-indent: 4px; text-overflow: ellipsis; white-space: pre;
  cursor: pointer; scroll-margin: 190px 0 40px }
#graph div.thin { box-shadow: none }
#graph span { position: absolute; height: 19px; pointer-events: none;
  background: repeating-linear-gradient(90deg, var(--s3) 0 1px, transparent 1px 3px) }
#graph .above { opacity: .6 }
#graph.searched div:not(.match) { background: var(--rule); color: var(--faint) }
#graph.searched:not(.difference) .match { background: #ee8fdc }
#graph div:hover, #graph:focus .current { z-index: 1; outline: 2px solid var(--text); outline-offset: -1px }
@media (prefers-color-scheme: dark) { #graph, .legend i { filter: brightness(.9) } }
@media (max-width: 600px) { #details { height: 86px } #matched { flex-basis: 100%; min-height: 19px } }
]]

local BODY = [[
%s<div class="controls">
<div class="tools"><input id="search" type="search" placeholder="Search names" aria-label="Search names">
<button id="out">Zoom out</button><button id="reset">Reset</button><output id="matched"></output></div>
<div id="details" aria-live="polite"><bdi></bdi> <span></span><output></output></div></div>
<div class="legend">%s</div>
<div id="graph" tabindex="0" role="application" aria-label="Flame graph. The arrow keys move, and Enter zooms."></div>
<noscript>This page needs JavaScript. lutra flame -o FILE.svg writes a picture that does not.</noscript>
<script id="frames" type="application/json">%s</script>]]

local HINT = "Click a frame to zoom. In the graph, the arrow keys move, Enter zooms, Backspace zooms out and Escape "
  .. "resets. The key / goes to the search, where Enter goes to the next match."

local FRAME = lutra.template {
  '[{parent|or 0},{start},{total},"{colour}",{label|json},{place|json},{figures|json},'
    .. "{before|or null},{after|or null}]",
  before = "[",
  between = ",\n",
  after = "]",
}

---Without a "<", no name can end the element that holds the data.
---@param rows lutra.Table # from `boxes.of`
---@return string
function page.frames(rows)
  return (FRAME:render(rows:ensure("before", "after")):gsub("<", "\\u003c"))
end

---@return string # a class for each colour
local function colour_rules()
  local rules = {}
  for name, colour in pairs(boxes.COLOURS) do
    table.insert(rules, (".c-%s { background: %s }\n"):format(name, colour.fill))
  end
  table.sort(rules)
  return table.concat(rules)
end

---@param file file*
---@param caption lutra.FlameCaption
---@param rows lutra.Table
---@param frames string # from `page.frames`
function page.write(file, caption, rows, frames)
  local keys = {}
  for index, colour in ipairs(boxes.legend(rows)) do
    keys[index] = ('<span><i class="c-%s"></i>%s</span>'):format(
      colour,
      boxes.COLOURS[colour].label
    )
  end
  local section = {
    title = caption.heading,
    note = "Each frame lies below its caller, and its width is its share. Left to right is not time.",
    body = BODY:format(html.notes(caption.notes), table.concat(keys), frames),
  }
  local kind = { style = STYLE .. colour_rules(), script = SCRIPT, hint = HINT }
  write_page(file, html.text(caption.title), caption.about, { section }, kind)
end

return page
