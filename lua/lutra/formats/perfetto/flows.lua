-- The arrows between track events. Besides the columns of formats/common/flows, a point here says whether an arrow
-- `arrives` there and whether the next one `leaves` from there. `opens` is true if it opens its flow, false if it
-- ends it, and null if it does neither.
local flows = require "lutra.formats.common.flows"
local lutra = require "lutra"
local texts = require "lutra.formats.perfetto.texts"
local track_events = require "lutra.formats.perfetto.track_events"

-- An event's lists of ids: those that go on from it, and those that end there. Each has an old and a new field.
local LISTS = {
  { number = 36, goes_on = true },
  { number = 47, goes_on = true },
  { number = 42, goes_on = false },
  { number = 48, goes_on = false },
}

local LEGACY = lutra.protobuf {
  { "flow", "uint", "6.8" },
  { "binds_enclosing", "int", "6.12" },
  { "direction", "int", "6.13" },
}
local DIRECTIONS = { incoming = 1, outgoing = 2 } -- 3 is both

local LETTERS = { start = ("s"):byte(), step = ("t"):byte(), finish = ("f"):byte() }

---@param events lutra.Table
---@return lutra.Table # with the `label` of each one's slice, and the position at which that is `begun`
local function with_begins(events)
  return events
    :pair({ by = { "stack", "losses" }, open = "phase == 'begin'", close = "phase == 'end'" })
    :with {
      "at = position(raw)",
      "begun = if phase == 'end' then at[mate] else at end",
      "label = if phase == 'end' then name[mate] else name end",
    }
end

---@param events lutra.Table # begins, ends, whole slices and instants
---@param slices lutra.Table
---@return lutra.Table # the points of the ids that those carry
local function carried_points(events, slices)
  local carriers = with_begins(events):select {
    "ts",
    "at",
    "begun",
    "label",
    "event",
    "process = tostring(process)",
    "track = track or label",
  }
  local points = carriers:match("event", LEGACY):where("flow and direction in {1, 2, 3}"):with({
    "arrives = direction ~= $outgoing",
    "leaves = direction ~= $incoming",
    "opens = if direction == $outgoing then true end",
  }, DIRECTIONS)
  for _, list in ipairs(LISTS) do
    local ids = carriers:explode("event", lutra.protobuf { { "flow", "uint", list.number } })
    points = points:concat(
      ids:where("flow"):with({ "arrives = true", "leaves = $goes_on", "opens = $goes_on" }, list)
    )
  end
  return points
    :join(slices:select("begun = position(raw)", "slice"):distinct "begun", "begun")
    :with "id = tostring(flow)"
end

---Chrome's older flows are events of their own, which are matched by category, name and id.
---@param events lutra.Table
---@param slices lutra.Table
---@param categories lutra.Table
---@return lutra.Table? # their points
local function own_points(events, slices, categories)
  local rows = events:where("letter == $start or letter == $step or letter == $finish", LETTERS)
  if #rows == 0 then
    return nil
  end
  local points = texts
    .with_categories(rows, categories)
    :match("event", LEGACY)
    :match("event", track_events.IDS)
    :select({
      "ts",
      "at = position(raw)",
      "name = name or ''",
      "category",
      "id = tostring(id or global_id or local_id)",
      "process = tostring(process)",
      "track",
      "arrives = letter ~= $start",
      "leaves = letter ~= $finish",
      "opens = if letter ~= $step then letter == $start end",
      "binds_next = letter == $finish and binds_enclosing ~= 1",
    }, LETTERS)
  return flows.with_slices(points:where "id", slices)
end

---@param trace lutra.Trace
---@param events lutra.Table # from `tracks.place`
---@param categories lutra.Table # the interned ones
---@return lutra.Table # `flows`
return function(trace, events, categories)
  local slices, window = flows.slices(trace), trace:wanted_window() or {}
  local near = trace:overlapping(slices, window)
  events = trace:starting_in(events, window)
  local on_slices = events:where("phase in {'begin', 'end', 'whole', 'instant'}"):sort "ts"
  local points = carried_points(on_slices, near)
    :concat(own_points(events, near, categories))
    :ensure("name", "category")
    :sort("ts", "at")
    :with("to = row()")
    :over({ "category", "name", "id" }, {
      "is_open = last(opens)",
      "holder = last(if is_open and leaves then to end)",
      "from = if arrives and prev(is_open) then prev(holder) end",
    })
  return flows.table(points, points:where "from", slices)
end
