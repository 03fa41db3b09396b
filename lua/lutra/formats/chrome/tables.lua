-- The tables of a trace in Chrome's JSON.
local ascend = require "lutra.formats.chrome.ascend"
local clocks = require "lutra.formats.chrome.clocks"
local devices = require "lutra.formats.chrome.devices"
local exported = require "lutra.formats.chrome.exported"
local kinds = require "lutra.formats.chrome.kinds"
local names = require "lutra.formats.chrome.names"
local places = require "lutra.formats.common.place"
local reading = require "lutra.formats.chrome.reading"
local tracks = require "lutra.formats.chrome.tracks"

---@type table<string, lutra.Maker>
local tables = {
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
  backward_links = devices.backward_links,
  device_memory = devices.memory,
}

local READ = { "M", "C", "s", "t", "f", table.unpack(kinds.LETTERS) }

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

---A metadata event has no time, though Chrome writes 0 for it.
function tables.events(trace)
  local events = exported.events(trace)
  local unread = events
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
  return events
    :select(
      "ts = if phase ~= 'M' then ts end",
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
  local facts, producers = {}, {}
  for index, producer in ipairs(kinds.of(trace).producers) do
    producers[index] = producer.name
  end
  if #producers > 0 then
    table.insert(facts, { "written by", table.concat(producers, " and ") })
  end
  if ascend.is(trace) then
    table.insert(facts, { "read from", trace.name:match "[^/]*$" })
  end
  places.add_fact(facts, devices.place_in_job(trace))
  table.insert(facts, { "processes", #trace.tracks:group "process" })
  table.insert(facts, { "tracks", #trace.tracks })
  return facts
end

---@param trace lutra.Trace
---@return lutra.Table
local function span(trace)
  local events =
    exported.events(trace):select("ts", "dur", "phase"):drop("raw"):where "phase ~= 'M'"
  if events:value "min(ts)" == 0 and kinds.of(trace).has_timeless then
    events = events:where "ts ~= 0"
  end
  return events:group({}, {
    "first = min(ts)",
    "last = max(if phase == 'X' and dur > 0 then ts + dur else ts end)",
  })
end

return {
  open = function(trace)
    reading.include_system_text(trace)
  end,
  models = { { "tracks", joined_args = tracks.JOINED_ARGS }, "devices" },
  tables = tables,
  unchecked = { "flows", "metadata" },
  adds_up = exported.measures,
  repeats = "role in {'sum', 'derived'}",
  headline = headline,
  span = span,
  clock_start = clocks.start,
  clocks = clocks.ties,
}
