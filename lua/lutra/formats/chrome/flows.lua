-- Arrows from one slice to another.
local exported = require "lutra.formats.chrome.exported"
local lutra = require "lutra"

-- The functions here pass *points*: ts, name, category, id, process, track, the row of the `slice` in `slices`,
-- and whether an arrow `leaves` there and one `arrives`.

local POINT = lutra.json {
  "id",
  { "other_id", key = { "id2.local", "id2.global" } },
  { "binding", key = "bp" },
}

-- A null key would match nothing.
local PLACE = "place = (process or '') .. ' ' .. (track or '')"

---`nest` finds the slice around an instant even at the slice's very end, which `enclosing` does not.
---@param slices lutra.Table # ts, dur, depth, place, slice
---@param instants lutra.Table # distinct: ts, place
---@return lutra.Table # with `around`, the innermost slice around each, and `following`, the next to start
local function bound(slices, instants)
  local all = slices:concat(instants:with "dur = 0"):select("ts", "dur", "place", "slice")
  local around = all:nest("place"):select("around = slice[parent]"):tail(#instants)
  local backwards = slices:sort("-depth"):select("ts = -number(ts)", "place", "following = slice")
  local following = instants:select("ts = -number(ts)", "place"):asof(backwards, "place")
  return instants:beside(around):beside(following:select "following")
end

---An end binds to the next slice to start, unless it says "e" for the enclosing one.
---@param trace lutra.Trace
---@param slices lutra.Table
---@return lutra.Table # points
local function of_events(trace, slices)
  local events = exported.events(trace):where("phase in {'s', 't', 'f'}"):match("raw", POINT)
  events = exported.with_own_ids(trace, events):with(PLACE)
  local on_threads = slices:where("not async"):with(PLACE):sort("depth"):drop "raw"
  return events:join(bound(on_threads, events:group { "ts", "place" }), { "ts", "place" }):with {
    "id = id or other_id",
    "binds_next = phase == 'f' and binding ~= 'e'",
    "slice = if binds_next then following else around end",
    "leaves = phase ~= 'f'",
    "arrives = phase ~= 's'",
  }
end

local CARRIED = lutra.json {
  { "id", key = "bind_id" },
  { "leaves", "bool", key = "flow_out" },
  { "arrives", "bool", key = "flow_in" },
}

---A slice may carry an arrow's id itself. Such an arrow has no name or category.
---@param trace lutra.Trace
---@param slices lutra.Table
---@return lutra.Table? # points
local function of_slices(trace, slices)
  if #slices == 0 or not trace.source:find '"bind_id"' then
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
  local slices = trace.slices:select(
    "ts",
    "dur",
    "depth",
    "name",
    "process = tostring(process)",
    "track = tostring(track)",
    "async",
    "slice = row()"
  )
  local points = chained(of_events(trace, slices):concat(of_slices(trace, slices)))
  local ends = points:where("arrives"):with { "from = before", "to = number" }
  local arrows =
    ends:concat(points:where("leaves and not is_taken and not arrives"):with "from = number")
  local sources, targets = points:pick(arrows, "from"), points:pick(arrows, "to")
  return arrows
    :select("name", "category", "id")
    :beside(sources:select("ts", "source = slice", "process", "track"))
    :beside(slices:pick(sources, "slice"):select("source_name = name"):drop "raw")
    :beside(
      targets:select(
        "arrival = ts",
        "target = slice",
        "target_process = process",
        "target_track = track"
      )
    )
    :beside(slices:pick(targets, "slice"):select("target_name = name"):drop "raw")
    :select({
      "ts",
      "arrival",
      "name",
      "category",
      "id",
      "source",
      "source_name",
      "process",
      "track",
      "target",
      "target_name",
      "target_process",
      "target_track",
    })
    :sort "ts or arrival"
end
