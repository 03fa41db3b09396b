-- The samples of Perfetto's data source linux.perf.
local call_stacks = require "lutra.formats.perfetto.call_stacks"
local contents = require "lutra.formats.perfetto.contents"
local file_of = require "lutra.formats.perfetto.file"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local PACKET = 66

local SAMPLE = lutra.protobuf {
  { "cpu", "int", 1 },
  { "pid", "int", 2 },
  { "tid", "int", 3 },
  { "stack_id", "int", 4 },
  { "unwind_error", "int", 16 },
  { "lost", "int", 17 },
  { "skip_reason", "int", 18 },
}

-- What a sequence's defaults say of the event that it samples.
local TIMEBASE = lutra.protobuf {
  { "timebase", "bytes", "12.1" },
  { "period", "int", "12.1.1" },
  { "frequency", "int", "12.1.2" },
  { "tracepoint", "bytes", "12.1.3.1" },
  { "counter", "int", "12.1.4" },
  { "raw_event", "bytes", "12.1.5" },
  { "label", "bytes", "12.1.10" },
}

-- perf's names for Perfetto's counters.
-- stylua: ignore
local COUNTERS = {
  "cpu-clock", "page-faults", "task-clock", "context-switches", "cpu-migrations", "minor-faults", "major-faults",
  "alignment-faults", "emulation-faults", "cycles", "instructions", "cache-references", "cache-misses", "branches",
  "branch-misses", "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles", "dummy",
}

local EVENT = {
  "kernel_name = if tracepoint then gsub(tracepoint, '/', ':') elseif raw_event then 'raw event' "
    .. "elseif counter then $counters[counter] or 'counter ' .. counter elseif timebase then 'cpu-clock' end",
  "event = label or kernel_name",
  "is_switch = ends(kernel_name, 'sched_switch') == true",
  "is_clock = kernel_name in {'cpu-clock', 'task-clock'}",
  -- The counter's own values would give the time in which a CPU was idle to its next sample.
  "period = if period > 0 and period < 1 << 40 then period "
    .. "elseif is_clock and frequency > 0 then 1000000000 // frequency end",
  "weight = if is_clock then duration(period) end",
}

---@param trace lutra.Trace
---@param rows lutra.Table # samples
---@return lutra.Table # with event, period, weight and is_switch
local function with_events(trace, rows)
  local events = file_of(trace).others
    :where("defaults")
    :select("ts = position(raw)", "generation", "defaults")
    :match("defaults", TIMEBASE)
    :with(EVENT, { counters = COUNTERS })
    :select("ts", "generation", "event", "period", "weight", "is_switch")
    :drop "raw"
  local found = rows:select("ts = position(raw)", "generation"):asof(events, "generation")
  return rows:beside(found:drop("ts", "generation"))
end

---@param trace lutra.Trace
---@param rows lutra.Table # the packets
local function report_missing(trace, rows)
  trace:report {
    kind = "lost_samples",
    message = "samples that the kernel lost; record with a larger ring_buffer_pages",
    rows = rows:where "lost > 0",
    count = rows:value "sum(if lost > 0 then min(lost, 1 << 31) end) or 0",
  }
  trace:report {
    kind = "skipped_samples",
    severity = "info",
    message = "samples whose stacks the profiler did not record",
    rows = rows:where "skip_reason and not stack_id",
  }
end

---A sample is taken during a switch, so its time is a little before or after that of the kernel's event.
---@param trace lutra.Trace
---@param rows lutra.Table # samples of switches
---@return lutra.Table # with the times of those events
local function at_switches(trace, rows)
  if #rows == 0 then
    return rows
  end
  local states =
    trace.states:select("ts", "tid", "left = if state == 'Running' then ts + dur else ts end")
  local found = rows:select("ts", "tid"):asof(states:drop "raw", "tid")
  return rows:beside(found:select "left"):with "ts = if abs(left - ts) < 1ms then left else ts end"
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.RecordedStacks
return function(trace, kernel)
  local timed = contents.timed(trace, PACKET):select("ts", "generation", "is_valid", "body")
  local all = packets.matched(trace, timed, "body", SAMPLE)
  report_missing(trace, all)
  local frames, stacks = call_stacks(trace)
  local rows = with_events(trace, all:where "stack_id")
    :with("generation = is_valid and generation")
    :join(stacks, { "generation", "stack_id" })
    :with "flaw = if unwind_error > 0 or lacks_frames then 'broken' end"
  trace:report {
    kind = "unknown_stack",
    message = "samples whose stack is missing from the trace",
    rows = rows:where "not stack",
  }
  rows = kernel:identified(trace, rows, "tid", "pid")
  return {
    stack_frames = frames,
    sample_events = rows:where("not is_switch"):select(
      "ts",
      "tid",
      "pid",
      "cpu",
      "event",
      "period",
      "weight",
      "frame",
      "flaw"
    ),
    wait_events = at_switches(trace, rows:where "is_switch and tid > 0"):select(
      "ts",
      "tid",
      "frame",
      "flaw"
    ),
  }
end
