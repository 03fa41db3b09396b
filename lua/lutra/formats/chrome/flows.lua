-- Arrows from one slice to another.
local exported = require "lutra.formats.chrome.exported"
local flows = require "lutra.formats.common.flows"
local lutra = require "lutra"

-- Besides the columns of formats/common/flows, a point here says whether an arrow `leaves` there and one `arrives`.

local POINT = lutra.json {
  "id",
  { "other_id", key = { "id2.local", "id2.global" } },
  { "binding", key = "bp" },
}

---An end binds to the next slice to start, unless it says "e" for the enclosing one.
---@param trace lutra.Trace
---@param slices lutra.Table
---@param window lutra.Window
---@return lutra.Table # points
local function of_events(trace, slices, window)
  local events = trace:starting_in(exported.events(trace), window)
  events = events:where("phase in {'s', 't', 'f'}"):match("raw", POINT)
  local points = exported.with_own_ids(trace, events):with {
    "id = id or other_id",
    "binds_next = phase == 'f' and binding ~= 'e'",
    "leaves = phase ~= 'f'",
    "arrives = phase ~= 's'",
  }
  return flows.with_slices(points, slices)
end

local CARRIED = lutra.json {
  { "id", key = "bind_id" },
  { "leaves", "bool", key = "flow_out" },
  { "arrives", "bool", key = "flow_in" },
}

-- Reading so many slices again takes less time than searching a large file.
local FEW_SLICES = 20000

---A slice may carry an arrow's id itself. Such an arrow has no name or category.
---@param trace lutra.Trace
---@param slices lutra.Table
---@return lutra.Table? # points
local function of_slices(trace, slices)
  local is_few = #slices < FEW_SLICES
  if #slices == 0 or not (is_few or trace.source:find '"bind_id"') then
    return nil
  end
  local rows = slices:select("ts", "process", "track", "slice"):match("raw", CARRIED)
  return rows:where "id and (leaves or arrives)"
end

local ARROW = { "category", "name", "id" }

---An id may be used again. One that starts only once has its start first, even if two clocks disagree on that.
---@param points lutra.Table
---@return lutra.Table # with `before`, the row of the point that an arrow comes from; and `is_taken`, if one goes on
local function chained(points)
  return points
    :over(ARROW, "comes_first = not arrives and whole(count(not arrives)) == 1")
    :sort("not comes_first", "ts", "if arrives then 1 else 0 end")
    :with("number = row()")
    :over(ARROW, {
      "before = if arrives and prev(leaves) then prev(number) end",
      "is_taken = next(arrives)",
    })
end

---@param trace lutra.Trace
---@return lutra.Table
return function(trace)
  local slices, window = flows.slices(trace), trace:wanted_window() or {}
  local near = trace:overlapping(slices, window)
  local points = chained(of_events(trace, near, window):concat(of_slices(trace, near)))
  local ends = points:where("arrives"):with { "from = before", "to = number" }
  local arrows =
    ends:concat(points:where("leaves and not is_taken and not arrives"):with "from = number")
  return flows.table(points, arrows, slices)
end
