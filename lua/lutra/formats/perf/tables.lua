-- From a recording's samples to the tables of stacks, beside the kernel's tables that its tracepoints give.
local chains = require "lutra.formats.perf.chains"
local events = require "lutra.formats.perf.events"
local fields = require "lutra.formats.perf.fields"
local lfs = require "lfs"
local losses_of = require "lutra.formats.perf.losses"
local lutra = require "lutra"
local ring_buffer = require "lutra.formats.common.ring_buffer"
local stacks = require "lutra.formats.perf.stacks"
local tasks = require "lutra.formats.perf.tasks"
local tracepoints = require "lutra.formats.perf.tracepoints"
local waits = require "lutra.formats.perf.waits"

local format, kernel = ring_buffer.format(tracepoints.read)
local tables = format.tables

-- Without switches, only the records of forks and exits show that an id is used again.
local reused_in_switches = kernel.reused
kernel.reused = lutra.cached(function(trace)
  if #kernel.events.switch(trace) > 0 then
    return reused_in_switches(trace)
  end
  return tasks.reused(trace)
end)

---@param trace lutra.Trace
---@return lutra.Table # as `waits.switches` gives, with the host's ids
local function switches_of(trace)
  return tracepoints.on_host(trace, waits.switches(trace), "tid")
end

---The samples that are about code. A tracepoint with no stack is only an event.
---@param trace lutra.Trace
---@param samples lutra.Table
---@return lutra.Table # with the columns of their events
local function of_code(trace, samples)
  return samples
    :beside(events.listed(trace):pick(samples, "attribute"))
    :where "has_chain or not is_tracepoint"
end

---@type fun(trace: lutra.Trace): { frames: lutra.Table, samples: lutra.Table }
local stacked = lutra.cached(function(trace)
  losses_of(trace)
  local samples = of_code(trace, chains(trace))
  local frames, leaves = stacks(trace, samples)
  samples = kernel
    :identified(trace, tracepoints.with_writers(trace, samples:beside(leaves)), "tid", "pid")
    :with {
      "tid = if tid >= 0 then tid end",
      "pid = if pid >= 0 then pid end",
      "period = period or fixed_period",
      "period = if period >= 0 and period < 1 << 48 then period end",
      "is_off_cpu = event == 'offcpu-time'",
    }
  return { frames = frames, samples = samples }
end)

function tables.stack_frames(trace)
  return stacked(trace).frames
end

function tables.sample_events(trace)
  return stacked(trace).samples:where("not (is_switch or is_off_cpu)"):select {
    "ts = time",
    "tid",
    "pid",
    "cpu",
    "event",
    "period",
    "weight = duration(if is_clock then period end)",
    "frame",
    "address",
    "flaw",
  }
end

---Records of switches have no stacks, so they are the waits only if no sample is.
function tables.wait_events(trace)
  local samples, switches =
    stacked(trace).samples, kernel:identified(trace, switches_of(trace), "tid")
  -- perf record --off-cpu adds up the waits in each stack, and gives the sums false times.
  local sums = samples:where("is_off_cpu"):with { "ts = instant(nil)", "dur = duration(period)" }
  local rows = waits.of_samples(trace, samples:where "time and tid > 0", switches):concat(sums)
  if #rows == 0 then
    rows = waits.between(trace, switches):ensure("frame", "flaw")
  end
  local states =
    trace.switches:select("ts", "tid = prev_tid", "prev_state"):distinct { "ts", "tid" }
  return rows
    :join(states, { "ts", "tid" })
    :select("ts", "dur", "tid", "state = prev_state or state", "frame", "flaw")
end

function tables.threads(trace)
  local sampled = tracepoints.on_host(trace, fields.samples(trace):group "tid", "tid")
  local active = sampled
    :concat(switches_of(trace):group "tid")
    :concat(kernel.reader.times(trace):group "tid", kernel:switched_threads(trace))
  return kernel:threads(trace, tracepoints.threads(trace), active:group "tid")
end

function tables.processes(trace)
  local listed = tracepoints.threads(trace):where("tid == pid"):semi_join(trace.threads, "pid")
  return kernel:identified(trace, listed, "pid"):select("pid", "name")
end

format.clocks = require "lutra.formats.perf.clocks"

function format.open(trace)
  if lfs.attributes(trace.path, "mode") == "directory" then
    local problem = "%s is a folder of perf record --threads, which lutra does not read; "
      .. "convert it: perf script --ns -i %s > stacks.txt"
    lutra.fail(problem:format(trace.name, lutra.command_line { trace.path }))
  end
  return trace.source
end

function format.span(trace)
  local samples = of_code(trace, fields.samples(trace)):select "ts = time"
  return samples
    :concat(kernel.reader.times(trace):select "ts", waits.switches(trace):select "ts")
    :group({}, { "first = min(ts)", "last = max(ts)" })
end

local kernel_headline = format.headline

---Only tracepoints say which CPUs were recorded.
function format.headline(trace, of_models)
  local facts = kernel_headline(trace, of_models)
  if #kernel.reader.times(trace) == 0 then
    table.remove(facts, 1)
  end
  if #trace.sample_events > 0 then
    table.insert(facts, 1, { "samples", #trace.sample_events })
  end
  return facts
end

return format
