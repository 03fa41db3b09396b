-- The ftrace-plugin writes the kernel's events in bundles, each from one page of one CPU's buffer.
local cpu_buffers = require "lutra.formats.common.protobuf.cpu_buffers"
local lutra = require "lutra"
local messages = require "lutra.formats.htrace.messages"

local STATISTICS = lutra.protobuf { { "statistics", "bytes", 1 }, { "phase", "int", "1.1" } }
local PHASES = { start = 0, stop = 1 } -- of the recording

local BUNDLE =
  lutra.protobuf { { "bundle", "bytes", 2 }, { "cpu", "int", "2.1" }, { "lost", "int", "2.3" } }

local EVENT = lutra.protobuf {
  { "time", "int", "2.1" },
  { "pid", "int", "2.2" },
  { "flags", "int", "2.50.2" },
  { "preempt", "int", "2.50.3" },
  { "tid", "int", "2.50.4" },
  { "kind", "which", 2, from = 100 },
}

---@param trace lutra.Trace
---@param statistics lutra.Table
---@return lutra.Table # `ts`: the position at which each further recording starts, in a file of several
local function restarts_in(trace, statistics)
  local restarts = statistics
    :over({}, "is_restart = phase == $start and prev(phase) == $stop", PHASES)
    :where "is_restart"
  trace:report {
    kind = "several_recordings",
    message = "further recordings in the file; nothing is known of the time between them",
    rows = restarts,
  }
  return restarts:select("ts = position(raw)"):drop "raw"
end

---A hole does not say which CPU's events it held, so it counts as a loss on each.
---@param bundles lutra.Table # in the file's order
---@param holes lutra.Table # `ts`: their positions
---@return lutra.Table # with `is_after_loss`, and its `segment`: a CPU's bundles from one loss to the next
local function with_segments(bundles, holes)
  return messages.count_holes(bundles, holes):over(
    "cpu",
    { "is_after_loss = lost > 0 or holes > prev(holes)", "segment = count(is_after_loss)" }
  )
end

---@param trace lutra.Trace
---@param bundles lutra.Table
---@return lutra.Table # their events
local function events_in(trace, bundles)
  local rows = messages.items(trace, bundles:select("bundle", "cpu", "segment"), "bundle", EVENT)
  local unsound = rows:where "not (kind and time >= 0)"
  messages.report_damaged(trace, unsound)
  if #unsound > 0 then
    rows = rows:where "kind and time >= 0"
  end
  return rows:with({ "ts = instant(time)", "tid = tid or 0", "flags = flags or 0" }):drop "time"
end

---@param trace lutra.Trace
---@param bundles lutra.Table
---@param events lutra.Table
---@return lutra.Table # cpu, count, ts: the first event after each loss
local function losses_in(trace, bundles, events)
  trace:report {
    kind = "lost_events",
    message = "places where the kernel lost events; record with a larger buffer_size_kb",
    rows = bundles:where "lost > 0",
  }
  local lost = bundles:where "is_after_loss"
  if #lost == 0 then
    events = events:head(0)
  end
  return lost
    :join(events:group({ "cpu", "segment" }, "ts = min(ts)"), { "cpu", "segment" })
    :where("ts")
    :select("cpu", "count = nil", "ts")
    :by_time()
end

---@class lutra.HtraceEvents
---@field events lutra.Table # ts, cpu, tid, pid, kind, flags, preempt; in the file's order
---@field losses lutra.Table
---@field capture lutra.Capture

---@type fun(trace: lutra.Trace): lutra.HtraceEvents
return lutra.cached(function(trace)
  local file, all = messages.file(trace), messages.of(trace, "kernel"):select "data"
  local bundles, damaged = messages.items(trace, all, "data", BUNDLE)
  local statistics = all:explode("data", STATISTICS):where("not damaged"):with "phase = phase or 0"
  local cpus = messages.items(trace, statistics, "statistics", cpu_buffers.CPU)
  local has_overrun = cpu_buffers.check_overruns(trace, cpus, PHASES)

  local holes = file.missing:concat(damaged, restarts_in(trace, statistics))
  bundles = with_segments(bundles:with "cpu = cpu or 0", holes)
  local events = events_in(trace, bundles)
  local cut_cpus, lacks_start = cpu_buffers.near_holes(bundles, holes)
  return {
    events = events:drop "segment",
    losses = losses_in(trace, bundles, events),
    capture = {
      cpus = cpus:value "max(min(cpu or 0, 1 << 20)) + 1",
      is_cut = file.is_cut,
      cut_cpus = cut_cpus,
      is_overwritten = has_overrun or lacks_start,
    },
  }
end)
