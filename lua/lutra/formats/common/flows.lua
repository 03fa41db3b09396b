-- Arrows from one slice to another, as Chrome's JSON and Perfetto's protobuf have them. A format finds the *points*
-- at which arrows leave and arrive: ts, name, category, id, process, track, and the row of the `slice` in `slices`.

local flows = {}

-- A null key would match nothing.
local PLACE = "place = (process or '') .. ' ' .. (track or '')"

---@param trace lutra.Trace
---@return lutra.Table # its slices, each with its row number as `slice`
function flows.slices(trace)
  return trace.slices:select(
    "ts",
    "dur",
    "depth",
    "name",
    "process = tostring(process)",
    "track = tostring(track)",
    "async",
    "slice = row()"
  )
end

---`nest` finds the slice around an instant even at the slice's very end, which `enclosing` does not.
---@param slices lutra.Table # ts, dur, depth, place, slice
---@param instants lutra.Table # distinct: ts, place
---@return lutra.Table # with `around`, the innermost slice around each, and `following`, the next to start
local function with_neighbours(slices, instants)
  local all = slices:concat(instants:with "dur = 0"):select("ts", "dur", "place", "slice")
  local around = all:nest("place"):select("around = slice[parent]"):tail(#instants)
  local backwards = slices:sort("-depth"):select("ts = -number(ts)", "place", "following = slice")
  local following = instants:select("ts = -number(ts)", "place"):asof(backwards, "place")
  return instants:beside(around):beside(following:select "following")
end

---A point that is an event of its own belongs to the innermost slice around it on its thread, or to the next to start.
---@param points lutra.Table # ts, process, track, and whether each `binds_next`
---@param slices lutra.Table # from `flows.slices`
---@return lutra.Table # with `slice`
function flows.with_slices(points, slices)
  local placed = points:with(PLACE)
  local on_threads = slices:where("not async"):with(PLACE):sort("depth"):drop "raw"
  return placed
    :join(with_neighbours(on_threads, placed:group { "ts", "place" }), { "ts", "place" })
    :with "slice = if binds_next then following else around end"
end

---@param points lutra.Table # one that is not on a finished slice may have a `label`, which stands for the slice's name
---@param arrows lutra.Table # name, category, id, and the rows of the points that each goes `from` and `to`
---@param slices lutra.Table # from `flows.slices`
---@return lutra.Table # `flows`
function flows.table(points, arrows, slices)
  local names = slices:select("slice_name = name"):drop "raw"
  local named = points:ensure("label"):beside(names:pick(points, "slice"))
  named = named:with "slice_name = slice_name or label"
  local sources = named:pick(arrows, "from")
  local targets = named:pick(arrows, "to")
  return arrows
    :select("name", "category", "id")
    :beside(sources:select("ts", "source = slice", "source_name = slice_name", "process", "track"))
    :beside(targets:select {
      "arrival = ts",
      "target = slice",
      "target_name = slice_name",
      "target_process = process",
      "target_track = track",
    })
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

return flows
