-- The values of counter tracks. An event is one value itself, or carries some beside what it says.
local lutra = require "lutra"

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
    :join(own:group("place"):with "lists_own = true", "place")
    :join(usual, { "state", "index" })
    :with "uuid = uuid or not lists_own and usual"
end

---A counter is its track. Tracks of one name and owner are told apart by their parents' names, or else by a number.
---@param tracks lutra.Table
---@return lutra.Table # with `track`, which is null where the name is enough
local function with_labels(tracks)
  return tracks
    :over({ "name", "pid", "tid" }, "is_shared = whole(count()) > 1")
    :over({ "name", "pid", "tid", "parent_name" }, { "nth = count()", "alike = whole(count())" })
    :with {
      "numbered = (parent_name .. ' ' or '') .. '#' .. nth",
      "track = if not is_shared then nil elseif alike == 1 and parent_name then parent_name else numbered end",
    }
end

---@param trace lutra.Trace
---@param rows lutra.Table # track events in the file's order, with their `uuid`
---@return lutra.Table # ts, name, value, process, tid, track
return function(trace, rows)
  local events =
    rows:select("ts", "generation", "sequence", "state", "event", "event_defaults", "place = row()")
  local own = rows
    :with("place = row()")
    :where("phase == 'counter'")
    :select("ts", "generation", "sequence", "place", "uuid", "event", "own_name = name")
    :match("event", VALUE)
    :with "whole = whole or not float_bits and 0"
  local all = own:drop "event"
  for _, carried in ipairs(CARRIED) do
    local values = carried_values(events, carried):ensure("whole", "float")
    all = #values > 0
        and all
          :concat(values:select("ts", "generation", "sequence", "place", "uuid", "whole", "float"))
          :sort "place"
      or all
  end
  all = all:join(
    with_labels(trace._tracks:semi_join(all, "uuid")):select(
      "track",
      "uuid",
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
    rows = all:where "not is_known",
  }
  trace:report {
    kind = "unreadable_counter",
    message = "counters left out because their value is not a number",
    rows = all:where "is_known and not (whole or float)",
  }
  return all
    :where("is_known and (whole or float)")
    :with(
      "value = ("
        .. (all:value "count(float)" > 0 and "whole or float" or "whole")
        .. ") * (factor or 1)"
    )
    :over(
      { "sequence", "generation", "uuid" },
      "value = is_incremental and sum(is_incremental and value) or value"
    )
    :select("ts", "name = name or own_name", "value", "process = pid", "tid", "track")
    :by_time()
end
