-- The values of counter tracks. An event is one value itself, or carries some beside what it says.
local common = require "lutra.models.common.counters"
local lutra = require "lutra"

local counters = {}

local VALUE =
  lutra.protobuf { { "whole", "int", 30 }, { "float", "float", 44 }, { "float_bits", "int", 44 } }

-- The values that an event carries, and the tracks that it or its sequence's defaults list for them.
local CARRIED = {
  {
    values = lutra.protobuf { { "whole", "int", 12 } },
    tracks = lutra.protobuf { { "uuid", "int", 31 } },
  },
  {
    values = lutra.protobuf { { "float", "float", 46 } },
    tracks = lutra.protobuf { { "uuid", "int", 45 } },
  },
}

local COUNTS =
  lutra.protobuf { { "values", "count", 12 }, { "listed", "count", 31 }, { "floats", "count", 46 } }

---@param rows lutra.Table # with `place`
---@param column string
---@param field lutra.Protobuf # that repeats
---@return lutra.Table # with `index`: which of its row's each is
local function indexed(rows, column, field)
  return rows:explode(column, field):over("place", "index = count()")
end

---@param events lutra.Table # ts, generation, state, event, event_defaults, and `place`, their order
---@param carried { values: lutra.Protobuf, tracks: lutra.Protobuf }
---@return lutra.Table # with `uuid`, and `whole` or `float`
local function carried_values(events, carried)
  local values = indexed(events, "event", carried.values)
  if #values == 0 then
    return values:ensure "uuid"
  end
  local own = indexed(events:select("place", "event"), "event", carried.tracks):select(
    "place",
    "index",
    "uuid"
  )
  local states = events:group("place = state", "defaults = first(event_defaults)")
  local usual =
    indexed(states, "defaults", carried.tracks):select("state = place", "index", "usual = uuid")
  return values
    :join(own, { "place", "index" })
    :join(own:group("place", "own_tracks = count()"), "place")
    :join(usual, { "state", "index" })
    :with "uuid = if own_tracks then uuid else usual end"
end

---A counter is its track. Tracks of one name and owner are told apart by their parents' names, or else by a number.
---@param tracks lutra.Table
---@return lutra.Table # with `track`, which is null where the name is enough
local function with_labels(tracks)
  return tracks
    :over({ "name", "pid", "tid" }, "is_shared = whole(count()) > 1")
    :over({ "name", "pid", "tid", "parent_name" }, { "nth = count()", "alike = whole(count())" })
    :with {
      "numbered = if parent_name then parent_name .. ' #' .. nth else '#' .. nth end",
      "track = if not is_shared then nil elseif alike == 1 and parent_name then parent_name else numbered end",
    }
end

---@param rows lutra.Table # track events
---@return lutra.Table # those that are values themselves, with `whole` or `float`
local function own_values(rows)
  return rows
    :where("phase == 'counter'")
    :match("event", VALUE)
    :with("whole = if whole or float_bits then whole else 0 end") -- protobuf leaves out a 0
end

---@param rows lutra.Table # track events in the file's order, with their `uuid`
---@return lutra.Table # every value in that order: ts, sequence, generation, uuid, and `whole` or `float`
local function values_in(rows)
  local numbered = rows:with "place = row()"
  local all = own_values(numbered):select(
    "ts",
    "generation",
    "sequence",
    "place",
    "uuid",
    "own_name = name",
    "whole",
    "float"
  )
  local events =
    numbered:select("ts", "generation", "sequence", "state", "event", "event_defaults", "place")
  for _, carried in ipairs(CARRIED) do
    local values = carried_values(events, carried):ensure("whole", "float")
    if #values > 0 then
      values = values:select("ts", "generation", "sequence", "place", "uuid", "whole", "float")
      all = all:concat(values):sort "place"
    end
  end
  return all
end

---Events of one state that carry equally many values to its default tracks stand for each other.
---@param rows lutra.Table # track events, with their `side` of a window: -1, 0 or 1
---@return lutra.Table # fewer, but for each track still the value that is nearest to the window on either side
local function nearest_events(rows)
  local counted = rows
    :match("event", COUNTS)
    :with "usual_values = if not (listed or floats or phase == 'counter') then values or 0 end"
  local kinds = counted
    :group({ "state", "side", "usual_values" }, {
      "example = first(row())",
      "ts = if side < 0 then max(ts) else min(ts) end",
    })
    :where "usual_values > 0"
  return rows
    :pick(kinds, "example")
    :beside(kinds:select "ts")
    :concat(counted:where "not usual_values")
end

---A window needs the values in it, and each track's last before it and first after it. A value may be an increment,
---so it needs the others of its generation.
---@param rows lutra.Table # track events
---@param window { from: integer, to: integer }
---@return lutra.Table # those of the generations that hold such values
local function needed_for(rows, window)
  local side = "side = if ts < $from then -1 elseif ts >= $to then 1 else 0 end"
  local needed = values_in(nearest_events(rows:with(side, window)))
    :where("whole or float")
    :with(side, window)
    :over({ "uuid", "side" }, { "earliest = whole(min(ts))", "latest = whole(max(ts))" })
    :where "if side < 0 then ts == latest elseif side > 0 then ts == earliest else true end"
  local era = "era = generation or 0" -- a sequence has no generation until it is first cleared
  return rows:with(era):semi_join(needed:with(era), { "sequence", "era" })
end

---@param trace lutra.Trace
---@param values lutra.Table # from `values_in`
---@param tracks lutra.Table
---@return lutra.Table # those that are numbers on a known track, with its columns
local function on_tracks(trace, values, tracks)
  local used = with_labels(tracks:semi_join(values, "uuid"))
  local rows = values:join(
    used:select(
      "uuid",
      "track",
      "name",
      "pid",
      "tid",
      "factor",
      "is_incremental",
      "is_known = true"
    ),
    "uuid"
  )
  trace:report {
    kind = "unknown_counter",
    message = "counters' values left out because the trace does not describe their track",
    rows = rows:where "not is_known",
  }
  trace:report {
    kind = "unreadable_counter",
    message = "counters left out because their value is not a number",
    rows = rows:where "is_known and not (whole or float)",
  }
  return rows:where "is_known and (whole or float)"
end

---@param trace lutra.Trace
---@param events lutra.Table # track events in the file's order, with their `uuid`
---@param tracks lutra.Table # from `tracks.with_owners`
---@param window? { from: integer, to: integer } # outside which values may be left out
---@return lutra.Table # ts, name, value, process, tid, track
function counters.table(trace, events, tracks, window)
  if window then
    events = needed_for(events, window)
  end
  local values = on_tracks(trace, values_in(events), tracks):with "fraction = float"
  return common
    .with_values(trace, values)
    :with("value = value * (factor or 1)")
    :over(
      { "sequence", "generation", "uuid" },
      "value = if is_incremental then sum(is_incremental and value) else value end"
    )
    :select("ts", "name = name or own_name", "value", "process = pid", "tid", "track")
    :by_time()
end

---@param events lutra.Table # state, event, event_defaults
---@param tracks lutra.Table
---@return boolean # whether all the values that they carry are integers, and have a track
local function are_carried_soundly(events, tracks)
  local counted, list = events:match("event", COUNTS), CARRIED[1].tracks
  local usual, kinds = counted
    :group({ "state", "values", "listed", "floats" }, "defaults = first(event_defaults)")
    :explode("defaults", list)
  local named =
    usual:select("uuid"):concat(counted:where("listed"):explode("event", list):select "uuid")
  return #kinds:where "floats or values > (listed or items)" == 0
    and #named:anti_join(tracks, "uuid") == 0
end

---Most events of Chrome carry a value, so this takes far less than making the table does.
---@param events lutra.Table # as for `counters.table`
---@param tracks lutra.Table
---@return boolean # true only if making that would find no problem
function counters.are_sound(events, tracks)
  local own = own_values(events:select("phase", "event", "uuid"))
  return #own:where "not whole" == 0
    and #own:anti_join(tracks, "uuid") == 0
    and are_carried_soundly(events:select("state", "event", "event_defaults"), tracks)
end

return counters
