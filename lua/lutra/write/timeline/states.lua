-- The line of a lane that shows its states, with a character for each cell, and the legend of those.
local marks_of = require "lutra.write.timeline.marks"
local text = require "lutra.write.timeline.text"

local states = {}

local BARS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇" }

---@param characters string
---@param colour? string
---@return string
local function painted(characters, colour)
  if colour then
    return ("\27[%sm%s\27[0m"):format(colour, characters)
  end
  return characters
end

---@param mark lutra.TimelineMark
---@param time integer
---@param length integer # of the cell
---@return string
local function character_of(mark, time, length)
  if time == length then
    return mark.whole
  end
  local eighths = math.floor(8.0 * time / length + 0.5)
  return mark.part or BARS[math.max(1, math.min(eighths, #BARS))]
end

---@param drawn { character: string, colour?: string }[] # by cell, with holes
---@param count integer
---@return string
local function line_of(drawn, count)
  local runs, run = {}, ""
  for cell = 1, count do
    local here = drawn[cell] or { character = " " }
    run = run .. here.character
    if cell == count or (drawn[cell + 1] or {}).colour ~= here.colour then
      table.insert(runs, painted(run, here.colour))
      run = ""
    end
  end
  return table.concat(runs)
end

-- A bar is exact to an eighth of a cell. A letter does not show how much, so for less than that it yields to a bar.
-- And that much time that was not traced hides every state.
local RANK = {
  "is_brief = dur < length / 8",
  "rank = if state == 'not traced' and not is_brief then 4 else $ranks[state] end",
  "yields = is_brief and not $has_bar[state]",
}

---@param times lutra.Table # lane, bucket, state, dur, and the `length` of the cell
---@param marks table<string, lutra.TimelineMark>
---@return lutra.Table # the row to show for each cell
local function leading_states(times, marks)
  local ranks, has_bar = { ["not traced"] = 2 }, { ["not traced"] = false }
  for state, mark in pairs(marks) do
    ranks[state], has_bar[state] = mark.rank, mark.part == nil
  end
  return times
    :with(RANK, { ranks = ranks, has_bar = has_bar })
    :sort("-rank", "yields", "-dur", "state")
    :distinct { "lane", "bucket" }
end

---@param order string[] # of states
---@param shown table<string, lutra.TimelineMark> # those that some cell shows
---@param colours table<string, string>
---@return lutra.TimelinePhrase[]
local function legend_of(order, shown, colours)
  local legend, parts = {}, {}
  for _, state in ipairs(order) do
    local mark = shown[state]
    if mark then
      local width = math.min(text.width(state), 24)
      local phrase = painted(mark.whole, colours[state]) .. " " .. text.fitted(state, width)
      table.insert(legend, { text = phrase, width = width + 2 })
      if mark.part ~= mark.whole then
        table.insert(parts, mark.part or "▂▄▆")
      end
    end
  end
  if #parts > 0 then
    local phrase = table.concat(parts, "", 1, math.min(#parts, 8)) .. " for part of a cell"
    table.insert(legend, { text = phrase, width = utf8.len(phrase) })
  end
  return legend
end

---@param spans lutra.Table # lane, state, and `ts` and `dur` counted from the start of the scale
---@param scale lutra.TimelineScale
---@param has_colour boolean
---@return table<integer, string> # the line of each lane that has a state
---@return lutra.TimelinePhrase[] # the legend
function states.draw(spans, scale, has_colour)
  local times = spans
    :union({ "lane", "state" })
    :buckets(scale.cell)
    :group({ "lane", "bucket", "state" }, "dur = sum(dur)")
    :with("length = min($cell, $to - $from - bucket)", scale)
  local marks, order = marks_of(times)
  local colours, lanes, shown = {}, {}, {}
  if has_colour then
    for state, mark in pairs(marks) do
      colours[state] = mark.colour
    end
  end
  local leading = leading_states(times, marks)
  for _, lane, start, state, time, length in
    leading:rows("lane", "bucket", "state", "dur", "length")
  do
    local character = character_of(marks[state], time, length)
    lanes[lane] = lanes[lane] or {}
    lanes[lane][start // scale.cell + 1] = { character = character, colour = colours[state] }
    shown[state] = marks[state]
  end
  local lines = {}
  for lane, drawn in pairs(lanes) do
    lines[lane] = line_of(drawn, scale.count)
  end
  return lines, legend_of(order, shown, colours)
end

return states
