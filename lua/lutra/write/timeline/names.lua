-- The lines of a lane that name its spans.
local text = require "lutra.write.timeline.text"

local names = {}

-- A shorter box has no room for a name that can be recognized.
local FEWEST_CELLS = 5

local LONG_BOXES = {
  "first = scale(max(ts, 0), 1, $cell)",
  "stop = if ts + dur >= $to - $from then $count else scale(ts + dur, 1, $cell) end",
  "opens = if ts < 0 then '<' else '[' end",
  "closes = if ts + dur > $to - $from then '>' else ']' end",
}

---Of the spans that reach over the whole picture, only the innermost tells anything.
---@param spans lutra.Table
---@param scale lutra.TimelineScale
---@param depth integer
---@return lutra.Table # a box for each span that is long enough, the outer ones first
local function single_spans(spans, scale, depth)
  local boxes = spans
    :where("dur // $cell >= $fewest - 1", { cell = scale.cell, fewest = FEWEST_CELLS })
    :with(LONG_BOXES, scale)
    :where("stop - first >= $fewest", { fewest = FEWEST_CELLS })
    :sort("ts", "-dur")
    :over({ "lane", "first", "stop" }, { "nth = count()", "is_innermost = nth == whole(count())" })
  return boxes:where(
    "if opens == '<' and closes == '>' then is_innermost else nth <= $depth end",
    { depth = depth }
  )
end

---@param spans lutra.Table
---@param scale lutra.TimelineScale
---@return lutra.Table # a box for each run of cells that are all more than half filled by spans of one name
local function crowds(spans, scale)
  return spans
    :with({ "stop = min(ts + dur, $to - $from)", "ts = max(ts, 0)", "dur = stop - ts" }, scale)
    :union({ "lane", "name" })
    :buckets(scale.cell)
    :group({ "lane", "bucket", "name" }, "dur = sum(dur)")
    :where("dur > $cell // 2", scale)
    :sort("-dur", "name")
    :distinct({ "lane", "bucket" })
    :select({ "lane", "name", "ts = bucket // $cell", "dur = 1" }, scale)
    :union({ "lane", "name" })
    :select("lane", "name", "first = ts", "stop = ts + dur", "opens = '('", "closes = ')'")
end

---@class lutra.TimelineLine
---@field text string
---@field stop integer # how many cells it has

---@param lines lutra.TimelineLine[] # of one lane
---@param box table
---@param depth integer
---@return boolean # whether some line had room
local function place(lines, box, depth)
  for level = 1, depth do
    lines[level] = lines[level] or { text = "", stop = 0 }
    local line = lines[level]
    if line.stop <= box.first then
      local name = text.fitted(box.name, box.stop - box.first - 2)
      line.text = line.text .. (" "):rep(box.first - line.stop) .. box.opens .. name .. box.closes
      line.stop = box.stop
      return true
    end
  end
  return false
end

local MEANINGS = {
  { "[", "[name] one span" },
  { "<", "<name> goes on past the edge" },
  { "(", "(name) mostly spans of that name" },
}

---@param spans lutra.Table # lane, name, and `ts` and `dur` counted from the start of the scale
---@param scale lutra.TimelineScale
---@param depth integer # the most lines for a lane
---@return table<integer, lutra.TimelineLine[]> # by lane
---@return lutra.TimelinePhrase[] # the legend
function names.draw(spans, scale, depth)
  local lanes, used, legend = {}, {}, {}
  if depth == 0 or #spans == 0 then
    return lanes, legend
  end
  local singles = single_spans(spans, scale, depth)
  local free = crowds(spans, scale)
    :with({ "ts = first", "dur = stop - first" })
    :subtract(singles:select("lane", "ts = first", "dur = stop - first"), "lane")
    :where("dur >= $fewest", { fewest = FEWEST_CELLS })
    :with { "first = ts", "stop = ts + dur" }
  for _, box in ipairs(singles:concat(free):sort("first", "-stop"):records()) do
    lanes[box.lane] = lanes[box.lane] or {}
    if place(lanes[box.lane], box, depth) then
      used[box.opens] = true
      used["<"] = used["<"] or box.closes == ">"
    end
  end
  for _, meaning in ipairs(MEANINGS) do
    if used[meaning[1]] then
      table.insert(legend, { text = meaning[2], width = #meaning[2] })
    end
  end
  return lanes, legend
end

return names
