-- The log that PoCL 3.0 and later write with POCL_TRACING=text. It needs no special build.
local lutra = require "lutra"

local LINE = lutra.rule {
  {
    "status",
    "{ts:ns} | EV ID {id:int} | DEV {device:id} | CQ {queue:id} | {name:word} | {phase:word} |{? {payload:rest}?}",
    samples = { { "5500 | EV ID 2 | DEV 1 | CQ 4 | marker | queued | ", phase = "queued" } },
  },
  {
    "dependency",
    "DEP | EV ID {before:int} -> EV ID {id:int}",
    samples = { "DEP | EV ID 1 -> EV ID 2" },
  },
}

local DETAIL =
  lutra.fields { separator = " | ", { "kernel", key = "name" }, { "bytes", "bytes", key = "size" } }

---Loaded late, since this file is read to tell the format of any trace.
local function meanings()
  return require "lutra.formats.pocl.meanings"
end

---@type table<string, lutra.Maker>
local tables = {}

function tables._all(trace)
  return (trace.source:match(LINE))
end

---Every time is 0 unless the queue was created with profiling. Lines are written when their command
---completes, so they are not in time order.
function tables.events(trace)
  local rows = trace._all:where "rule == 'status'"
  trace:report {
    kind = "no_profiling",
    message = "lines with no time, because profiling was off; create the queue with CL_QUEUE_PROFILING_ENABLE",
    rows = rows:where "ts == 0",
  }
  return rows:select("ts = ts > 0 and ts", "name", "id", "device", "queue", "phase", "payload")
end

function tables._points(trace)
  local rows =
    trace.events:match("payload", DETAIL):map("phase", "phase:text", meanings().phase_of_word)
  trace:report {
    kind = "unknown_status",
    message = "lines left out because their status is unknown",
    rows = rows:where "not phase",
  }
  return rows:with { "process = nil", "label = kernel or name" }
end

---As the format lttng has them, so that the same commands serve.
function tables.points(trace)
  return trace._points:select(
    "ts",
    "process",
    "tracepoint = name",
    "kind = 'command'",
    "phase",
    "id",
    "event_id = id",
    "device",
    "label",
    "payload = 'event_id = ' .. id .. ', dev_id = ' .. device"
      .. " .. ', queue_id = ' .. queue .. (', size = ' .. bytes or '')"
  )
end

---A rectangular transfer's size is logged as 0, which means unknown.
function tables.command_events(trace)
  return trace._points:select(
    "ts",
    "process",
    "id",
    "phase",
    "name = label",
    "device",
    "queue",
    "bytes = bytes > 0 and bytes"
  )
end

function tables.coverage(trace)
  local zeros = require "lutra.formats.common.zeros"
  return zeros.gaps(zeros.runs(trace, trace.source), trace._points)
end

function tables.phases()
  return meanings().phases()
end

function tables.dependencies(trace)
  return trace._all:where("rule == 'dependency'"):select("before", "after = id")
end

return lutra.format {
  summary = "PoCL's own log of commands (POCL_TRACING=text)",
  detect = LINE,
  models = { "pocl", "devices" },
  tables = tables,
}
