-- From a Perfetto trace's packets to the typed events that the models take.
local arguments = require "lutra.formats.perfetto.arguments"
local binary = require "lutra.formats.common.binary"
local bundles = require "lutra.formats.perfetto.bundles"
local call_stacks = require "lutra.formats.common.call_stacks"
local check_health = require "lutra.formats.perfetto.health"
local contents = require "lutra.formats.perfetto.contents"
local counters = require "lutra.formats.perfetto.counters"
local ffrt = require "lutra.formats.common.ffrt"
local file_of = require "lutra.formats.perfetto.file"
local kernel_headline = require "lutra.formats.common.headline"
local kernel_tables = require "lutra.formats.common.kernel_tables"
local kernels = require "lutra.formats.common.kernel"
local kinds = require "lutra.formats.perfetto.kinds"
local logs_of = require "lutra.formats.perfetto.logs"
local lutra = require "lutra"
local owners = require "lutra.formats.perfetto.owners"
local packages_of = require "lutra.formats.perfetto.packages"
local polled_of = require "lutra.formats.perfetto.polled"
local render_stages = require "lutra.formats.perfetto.render_stages"
local sequences = require "lutra.formats.perfetto.sequences"
local threads = require "lutra.formats.perfetto.threads"
local track_events = require "lutra.formats.perfetto.track_events"
local tracks = require "lutra.formats.perfetto.tracks"
local typed = require "lutra.formats.common.binary.typed"
local with_claimed_pids = require "lutra.formats.common.binary.claims"

---This also warns of what the recorder has lost, so both the kernel's events and the programs' call it.
local capture_of = lutra.cached(function(trace)
  return check_health(trace, file_of(trace))
end)

-- The kernel's events.

local kernel_events_of = lutra.cached(function(trace)
  local file = file_of(trace)
  local events = bundles.events(trace, file)
  capture_of(trace)
  local count = #events.plain + #events.switches + #events.wakings
  if count == 0 and file.packets:value "count(event)" == 0 and #contents.times(trace) == 0 then
    trace:report { kind = "empty", message = "the trace holds no kernel events and no track events" }
  end
  return events
end)

---@type fun(trace: lutra.Trace): lutra.BinaryEvents
local by_kind = lutra.cached(function(trace)
  local events = kernel_events_of(trace)
  return {
    kinds = kinds.all(trace, file_of(trace), events),
    none = events.plain:head(0),
    buffers = { "" },
  }
end)

local trees_of = lutra.cached(function(trace)
  return threads.trees(trace, file_of(trace))
end)

local kernel = kernels.new {
  events = function(trace, group)
    return typed.read(by_kind(trace), group)
  end,
  times = function(trace)
    local events = kernel_events_of(trace)
    return events.plain
      :select("ts", "cpu")
      :concat(events.switches:select("ts", "cpu"), events.wakings:select("ts", "cpu"))
  end,
  cpu_spans = function(trace)
    local events = kernel_events_of(trace)
    return kernels
      .cpu_spans(events.plain)
      :concat(kernels.cpu_spans(events.switches), kernels.cpu_spans(events.wakings))
      :group("cpu", { "first = min(first)", "last = max(last)" })
  end,
  capture = capture_of,
  machine = function(trace)
    return kinds.system(file_of(trace)):value "first(architecture)"
  end,
  names = function(trace)
    return trees_of(trace).threads
  end,
}

local active_threads = lutra.cached(function(trace)
  local writers = kernel_events_of(trace).plain:group "tid"
  return writers:concat(kernel:switched_threads(trace)):group "tid"
end)

local SAMPLE, SAMPLED =
  66, lutra.protobuf { { "pid", "int", 2 }, { "tid", "int", 3 }, { "stack", "int", 4 } }

---`tid` and `pid` of the threads that have samples.
local sampled_threads = lutra.cached(function(trace)
  local rows = contents.untimed(trace, SAMPLE):select("body"):match("body", SAMPLED)
  return rows:where("stack and tid"):group("tid", "pid = last(pid)")
end)

local kernel_threads = lutra.cached(function(trace)
  local listed, active, sampled =
    trees_of(trace).threads, active_threads(trace), sampled_threads(trace)
  if #sampled > 0 then
    listed, active = sampled:concat(listed), active:concat(sampled)
  end
  return kernel:threads(trace, listed, active)
end)

-- Programs' events.

local descriptors_of = lutra.cached(function(trace)
  return tracks.descriptors(trace, file_of(trace).others)
end)

local owners_of = lutra.cached(function(trace)
  local trees = trees_of(trace)
  local described = owners.described(trace, file_of(trace).others, descriptors_of(trace), trees.all)
  if described:value "count(own_tid)" == 0 then
    return owners.identified(described)
  end
  local hosts = owners.host_threads(kernel_threads(trace), trees.threads, kernel.reused(trace))
  return owners.identified(described, hosts)
end)

local tracks_of = lutra.cached(function(trace)
  return tracks.with_owners(descriptors_of(trace), owners_of(trace))
end)

local categories_of = lutra.cached(function(trace)
  return sequences.interned(trace, file_of(trace).others, sequences.CATEGORIES)
end)

-- What later steps read of a track event. The other columns are freed.
-- stylua: ignore
local KEPT = { "ts", "phase", "letter", "dur_us", "name", "event", "event_defaults", "sequence", "state", "generation",
               "losses", "stack", "process", "track", "tid", "async", "uuid" }

local track_events_of = lutra.cached(function(trace)
  capture_of(trace)
  local rows = track_events.read(trace, file_of(trace), categories_of(trace))
  return tracks.place(rows, tracks_of(trace), owners_of(trace).threads):select(KEPT)
end)

-- The tables.

local tables = kernel_tables(kernel)

function tables.events(trace)
  local writers = binary.writers(trace, kernel, trees_of(trace).threads, active_threads(trace))
  return binary.events(trace, kernel, by_kind(trace), writers, kinds.heads(kernel_events_of(trace)))
end

function tables.markers(trace)
  return binary.markers(trace, kernel, by_kind(trace))
end

function tables.frame_timeline(trace)
  return require "lutra.formats.perfetto.frame_timeline"(trace)
end

local SYSTEM = lutra.protobuf { { "sdk", "int", 5 } }

function tables.metadata(trace)
  local system = file_of(trace).others:where("system"):select("system"):match("system", SYSTEM)
  return system
    :where("sdk")
    :head(1)
    :select("name = 'android_sdk'", "value = tostring(sdk)")
    :drop "raw"
end

function tables.losses(trace)
  return kernel_events_of(trace).losses
end

function tables.track_events(trace)
  local rows = track_events.for_model(trace, track_events_of(trace), categories_of(trace))
  return render_stages.added_to(trace, rows)
end

tables.device_work = render_stages.work

function tables.flows(trace)
  return require "lutra.formats.perfetto.flows"(trace, track_events_of(trace), categories_of(trace))
end

function tables.function_events(trace)
  return binary.function_events(trace, kernel)
end

function tables.counters(trace)
  local events = track_events_of(trace)
  if #events == 0 then -- a window would save nothing, and the table would not be kept
    return counters.table(trace, events, tracks_of(trace))
  end
  return counters.table(trace, events, tracks_of(trace), trace:wanted_window())
end

---@param trace lutra.Trace
local function check(trace)
  if not counters.are_sound(track_events_of(trace), tracks_of(trace)) then
    local _ = trace.counters -- making it reports what is wrong, and only once
  end
end

function tables.polled_counters(trace)
  return kernel:identified(trace, polled_of(trace), "process")
end

function tables.logs(trace)
  return kernel:identified(trace, logs_of(trace), "pid", "tid")
end

tables.packages = packages_of

call_stacks.add_tables(tables, function(trace)
  if #contents.untimed(trace, SAMPLE) > 0 then
    return require "lutra.formats.perfetto.samples"(trace, kernel)
  end
end)

function tables.threads(trace)
  local of_kernel, described = kernel_threads(trace), owners_of(trace).threads
  local rows = of_kernel
  if #described > 0 or file_of(trace).packets:value "count(event)" > 0 then
    rows = threads.merged(of_kernel, described, trees_of(trace).threads, track_events_of(trace))
  end
  return with_claimed_pids(trace, kernel, by_kind(trace), rows)
end

function tables.processes(trace)
  return kernel
    :processes(trace, trees_of(trace).processes)
    :concat(owners_of(trace).processes:select("pid", "name"))
    :group("pid", "name = last(name)")
end

---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
local function headline(trace, of_models)
  local cpus = nil -- a trace of programs alone has none to count
  if #kernel.cpu_spans(trace) > 0 then
    cpus = #kernel.cpu_spans(trace)
  end
  local facts = kernel_headline(trace, cpus, of_models)
  if #trace.track_events > 0 then
    table.insert(facts, { "track events", #trace.track_events })
  end
  if #trace.polled_counters > 0 then
    table.insert(facts, { "polled values", #trace.polled_counters })
  end
  if #trace.logs > 0 then
    table.insert(facts, { "log entries", #trace.logs })
  end
  return facts
end

---@param trace lutra.Trace
---@return lutra.Table
local function span(trace)
  local own = trace.track_events:group({}, { "first = min(ts)", "last = max(ts + (dur or 0))" })
  local of_events = kernel
    :span(trace)
    :concat(own)
    :group({}, { "first = min(first)", "last = max(last)" })
  if of_events:get "first" then
    return of_events
  end
  return contents
    .times(trace)
    :concat(trace.polled_counters:select "ts", trace.logs:select "ts")
    :group({}, { "first = min(ts)", "last = max(ts)" })
end

return {
  models = {
    "kernel",
    "markers",
    ffrt.model,
    "devices",
    "system",
    "function_graph",
    "stacks",
    { "tracks", joined_args = arguments.JOINED },
  },
  tables = tables,
  unchecked = { "counters", "flows", "metadata" },
  check = check,
  personal = { "packages" },
  fields = function(trace, events)
    return binary.fields(by_kind(trace).kinds, events)
  end,
  headline = headline,
  span = span,
  clocks = function(trace)
    return require "lutra.formats.perfetto.ties"(trace, file_of(trace))
  end,
}
