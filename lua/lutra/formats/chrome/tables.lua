-- The tables of a trace in Chrome's JSON.
local devices = require "lutra.formats.chrome.devices"
local exported = require "lutra.formats.chrome.exported"
local meanings = require "lutra.formats.chrome.meanings"
local names = require "lutra.formats.chrome.names"
local reading = require "lutra.formats.chrome.reading"
local tracks = require "lutra.formats.chrome.tracks"

---@type table<string, lutra.Maker>
local tables = {
  _document = reading.file,
  _events = exported.events,
  _names = names.read,
  _track_kinds = tracks.kinds,
  _holes = reading.holes,
  _system = reading.include_system_text,
  coverage = devices.gaps,
  metadata = reading.metadata,
  processes = names.processes,
  tracks = tracks.table,
  track_events = tracks.events,
  counters = require "lutra.formats.chrome.counters",
  flows = require "lutra.formats.chrome.flows",
  device_work = devices.work,
  device_steps = devices.steps,
  host_work = devices.host_work,
}

local READ = { "M", "C", "s", "t", "f", table.unpack(tracks.LETTERS) }

function tables._is_cut(trace)
  return reading.is_cut(trace, trace._track_kinds.producers)
end

-- The other letters, in the format's own words.
local UNREAD = {
  P = "samples",
  N = "objects",
  O = "objects",
  D = "objects",
  V = "memory dumps",
  v = "memory dumps",
  c = "clock sync",
  ["("] = "contexts",
  [")"] = "contexts",
}

---The time of a name means nothing, and Chrome writes 0 there.
function tables.events(trace)
  local unread = trace._events
    :where("not (phase in $read)", { read = READ })
    :with({ "what = $names[phase] or 'other phases'" }, { names = UNREAD })
  for _, what in unread:group("what"):rows() do
    trace:report {
      kind = "unread_" .. what:gsub(" ", "_"),
      severity = "info",
      message = ("events that are only in the table events (%s)"):format(what),
      rows = unread:where("what == $what", { what = what }),
    }
  end
  return trace._events
    :select(
      "ts = phase ~= 'M' and ts",
      "dur",
      "phase",
      "name",
      "category",
      "process",
      "track",
      "args"
    )
    :sort "ts"
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  local facts = {}
  for index, producer in ipairs(trace._track_kinds.producers) do
    facts[1] = { "written by", (index > 1 and facts[1][2] .. " and " or "") .. producer.name }
  end
  local place = devices.place_in_job(trace)
  if place.rank and place.world_size then
    facts[#facts + 1] = { "rank", ("%d of %d"):format(place.rank, place.world_size) }
  end
  facts[#facts + 1] = { "processes", #trace.tracks:group "process" }
  facts[#facts + 1] = { "tracks", #trace.tracks }
  return facts
end

---@param trace lutra.Trace
---@return lutra.Table
local function span(trace)
  local events = trace._events:select("ts", "dur", "phase"):drop("raw"):where "phase ~= 'M'"
  if events:value "min(ts)" == 0 and trace._track_kinds.has_timeless then
    events = events:where "ts ~= 0"
  end
  return events:group({}, {
    "first = min(ts)",
    "last = max(ts + (phase == 'X' and dur > 0 and dur or 0))",
  })
end

---@param trace lutra.Trace
---@return integer?
local function clock_start(trace)
  local base = trace._document.members.baseTimeNanoseconds
  return base and math.tointeger(tonumber(base:bytes(1, 40):match "%d+" or ""))
end

return {
  open = function(trace)
    local _ = trace._system
  end,
  models = { { "tracks", joined_args = tracks.JOINED_ARGS }, "devices" },
  tables = tables,
  unchecked = { "flows", "metadata" },
  adds_up = exported.measures,
  repeats = meanings.REPEATS,
  headline = headline,
  span = span,
  clock_start = clock_start,
}
