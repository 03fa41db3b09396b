-- From a Perfetto trace's packets to the typed events that the models take.
local bundles = require "lutra.formats.perfetto.bundles"
local check_health = require "lutra.formats.perfetto.health"
local clocks = require "lutra.formats.perfetto.clocks"
local counters_of = require "lutra.formats.perfetto.counters"
local generic = require "lutra.formats.perfetto.generic"
local identity = require "lutra.formats.common.identity"
local kinds = require "lutra.formats.perfetto.kinds"
local packets = require "lutra.formats.perfetto.packets"
local recorded = require "lutra.formats.recorded.tables"
local sequences = require "lutra.formats.perfetto.sequences"
local threads = require "lutra.formats.perfetto.threads"
local track_events = require "lutra.formats.perfetto.track_events"
local tracks = require "lutra.formats.perfetto.tracks"

---@class lutra.Trace
---@field _kernel_events lutra.KernelEvents
---@field _read { packets: lutra.Table, missing: lutra.Table }
---@field _routes lutra.Routes
---@field _described table<integer, lutra.Schema>

---@type table<string, lutra.Maker>
local tables = {
  _bundles = bundles.read,
  _routes = clocks.routes,
  _capture = check_health,
  _described = kinds.described,
  _kinds = kinds.all,
  _descriptors = tracks.descriptors,
  _owners = require "lutra.formats.perfetto.owners",
  _tracks = tracks.placed,
  _trees = threads.trees,
  _listed_processes = threads.listed_processes,
  _saved = threads.listed,
  threads = threads.all,
  processes = threads.processes,
}

function tables._read(trace)
  local rows, missing = packets.read(trace)
  return { packets = rows, missing = missing }
end

---`losses` is how often packets of its sequence have been missing so far.
function tables._packets(trace)
  local rows = sequences.with_states(trace._read.packets)
  if rows:value "count(follows_loss)" == 0 then
    return rows:with "losses = 0"
  end
  return rows:over("sequence", "losses = count(follows_loss)")
end

function tables._others(trace)
  return packets.others(trace._packets)
end

function tables._kernel_events(trace)
  local events = bundles.events(trace) --[[@as table]]
  events.plain, events.generic = generic.numbered(events.plain)
  events.losses = bundles.losses(trace, events)
  local count = #events.plain + #events.switches + #events.wakings
  if trace._capture and count == 0 and trace._packets:value "count(event)" == 0 then
    trace:report { kind = "empty", message = "the trace holds no kernel events and no track events" }
  end
  return events
end

function tables.losses(trace)
  return trace._kernel_events.losses
end

function tables._heads(trace)
  local events = trace._kernel_events
  return events.plain:select("ts", "cpu", "tid", "kind", "flags"):concat(
    events.switches:select({ "ts", "cpu", "tid", "kind = $COMPACT_SWITCH" }, kinds),
    events.wakings:select({ "ts", "cpu", "tid", "kind = $COMPACT_WAKING", "flags" }, kinds)
  )
end

function tables._cpu_spans(trace)
  local function spans_of(rows)
    return rows:group("cpu", { "first = min(ts)", "last = max(ts)" })
  end
  local events = trace._kernel_events
  return spans_of(events.plain)
    :concat(spans_of(events.switches), spans_of(events.wakings))
    :group("cpu", { "first = min(first)", "last = max(last)" })
end

function tables._no_events(trace)
  return trace._kernel_events.plain:head(0)
end

function tables._active(trace)
  return trace._kernel_events.plain:group("tid"):concat(identity.switched(trace)):group "tid"
end

function tables._kernel_threads(trace)
  return identity.threads(trace, trace._saved, trace._active)
end

function tables._event_names(trace)
  return sequences.interned(trace, sequences.NAMES)
end

function tables._categories(trace)
  return sequences.interned(trace, sequences.CATEGORIES)
end

function tables._placed(trace)
  local _ = trace._capture
  return track_events.placed(trace, track_events.read(trace))
end

function tables.track_events(trace)
  return track_events.public(trace, trace._placed)
end

function tables.counters(trace)
  return counters_of(trace, trace._placed)
end

---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
local function headline(trace, of_models)
  local facts = recorded.headline(trace, of_models)
  if #trace._cpu_spans == 0 then
    table.remove(facts, 1) -- it has no CPUs to count
  end
  facts[#facts + 1] = #trace.track_events > 0 and { "track events", #trace.track_events } or nil
  return facts
end

---@param trace lutra.Trace
---@return lutra.Table
local function span(trace)
  local own = trace.track_events:group({}, { "first = min(ts)", "last = max(ts + (dur or 0))" })
  return recorded.span(trace):concat(own):group({}, { "first = min(first)", "last = max(last)" })
end

local models = recorded.models()
table.insert(models, "tracks")

return {
  models = models,
  tables = recorded.tables(tables),
  fields = recorded.fields,
  headline = headline,
  span = span,
}
