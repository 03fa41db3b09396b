-- From the plugins' messages to the typed events that the models take.
local binary = require "lutra.formats.common.binary"
local bundles_of = require "lutra.formats.htrace.bundles"
local clocks = require "lutra.formats.htrace.clocks"
local ffrt = require "lutra.formats.common.ffrt"
local kernel_headline = require "lutra.formats.common.headline"
local kernel_tables = require "lutra.formats.common.kernel_tables"
local kernels = require "lutra.formats.common.kernel"
local kinds_of = require "lutra.formats.htrace.kinds"
local lutra = require "lutra"
local polls = require "lutra.formats.htrace.polls"
local profiler = require "lutra.formats.htrace.ffrt"
local threads = require "lutra.formats.htrace.threads"
local typed = require "lutra.formats.common.binary.typed"

---@type fun(trace: lutra.Trace): lutra.BinaryEvents
local by_kind = lutra.cached(function(trace)
  local events = bundles_of(trace).events
  local kinds = kinds_of(trace, events)
  if #profiler.events(trace) > 0 then
    table.insert(kinds, profiler.kind(trace))
  end
  if #kinds == 0 and #polls.all(trace) == 0 then
    local message =
      "the trace holds no kernel events, no FFRT markers and no polls of memory or processes"
    trace:report { kind = "empty", message = message }
  end
  return { kinds = kinds, none = events:head(0):drop "pid", buffers = { "" } }
end)

-- The ffrt-profiler's markers say nothing of when a CPU was recorded, so they are not among the `times`.
local kernel = kernels.new {
  events = function(trace, group)
    return typed.read(by_kind(trace), group)
  end,
  times = function(trace)
    return bundles_of(trace).events
  end,
  capture = function(trace)
    return bundles_of(trace).capture
  end,
  names = threads.listed,
}

local active_threads = lutra.cached(function(trace)
  return threads.writers(trace):select("tid"):concat(kernel:switched_threads(trace)):group "tid"
end)

local tables = kernel_tables(kernel)

local kernel_coverage = tables.coverage

function tables.coverage(trace)
  return kernel_coverage(trace):concat(profiler.gaps(trace))
end

function tables.events(trace)
  local writers = binary.writers(trace, kernel, threads.listed(trace), active_threads(trace))
  local heads = bundles_of(trace).events:drop("pid"):concat(profiler.events(trace))
  return binary.events(trace, kernel, by_kind(trace), writers, { heads })
end

function tables.markers(trace)
  return binary.markers(trace, kernel, by_kind(trace))
end

function tables.function_events(trace)
  return binary.function_events(trace, kernel)
end

function tables.losses(trace)
  return bundles_of(trace).losses
end

function tables.polled_counters(trace)
  return kernel:identified(trace, polls.counters(trace), "process")
end

function tables.threads(trace)
  return kernel:threads(trace, threads.listed(trace), active_threads(trace))
end

function tables.processes(trace)
  local profiled = profiler.records(trace):where "pid > 0 and #process_name > 0"
  local listed = profiled:select("ts", "pid", "name = process_name"):concat(polls.processes(trace))
  return kernel:processes(trace, listed)
end

---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
local function headline(trace, of_models)
  local cpus = nil -- a trace without the kernel's events has none to count
  if #kernel.cpu_spans(trace) > 0 then
    cpus = #kernel.cpu_spans(trace)
  end
  local facts = kernel_headline(trace, cpus, of_models)
  if #trace.polled_counters > 0 then
    table.insert(facts, { "polled values", #trace.polled_counters })
  end
  return facts
end

---@param trace lutra.Trace
---@return lutra.Table
local function span(trace)
  local others = profiler.events(trace):select("ts"):concat(polls.all(trace):select "ts")
  return kernel
    :span(trace)
    :concat(others:group({}, { "first = min(ts)", "last = max(ts)" }))
    :group({}, { "first = min(first)", "last = max(last)" })
end

return {
  models = { "kernel", "markers", ffrt.model, "system", "function_graph" },
  tables = tables,
  fields = function(trace, events)
    return binary.fields(by_kind(trace).kinds, events)
  end,
  headline = headline,
  span = span,
  clocks = clocks.ties,
}
