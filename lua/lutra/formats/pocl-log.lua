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
local function schema()
  return require "lutra.formats.pocl.schema"
end

---@type table<string, lutra.Maker>
local tables = {}

---@type fun(trace: lutra.Trace): lutra.Table
local lines_of = lutra.cached(function(trace)
  return (trace.source:match(LINE))
end)

---Every time is 0 unless the queue was created with profiling. Lines are written when their command
---completes, so they are not in time order.
function tables.events(trace)
  local rows = lines_of(trace):where "rule == 'status'"
  trace:report {
    kind = "no_profiling",
    message = "lines with no time, because profiling was off; create the queue with CL_QUEUE_PROFILING_ENABLE",
    rows = rows:where "ts == 0",
  }
  return rows:select(
    "ts = if ts > 0 then ts end",
    "name",
    "id",
    "device",
    "queue",
    "phase",
    "payload"
  )
end

---The events, with the phase that each starts and its details.
---@type fun(trace: lutra.Trace): lutra.Table
local changes_of = lutra.cached(function(trace)
  local rows =
    trace.events:match("payload", DETAIL):map("phase", "phase:text", schema().phase_of_word)
  trace:report {
    kind = "unknown_status",
    message = "lines left out because their status is unknown",
    rows = rows:where "not phase",
  }
  return rows:with { "process = nil", "label = kernel or name" }
end)

-- The log has no payloads, so this builds the text that babeltrace would print for the same event.
local PAYLOAD = "payload = 'event_id = ' .. id .. ', dev_id = ' .. device .. ', queue_id = ' .. queue"
  .. " .. (if bytes then ', size = ' .. bytes else '' end)"

---This table has the same columns as in the format lttng, so that `lutra pocl` works on both formats.
function tables.points(trace)
  return changes_of(trace):select(
    "ts",
    "process",
    "tracepoint = name",
    "kind = 'command'",
    "phase",
    "id",
    "event_id = id",
    "device",
    "label",
    PAYLOAD
  )
end

---A rectangular transfer's size is logged as 0, which means unknown.
function tables.command_events(trace)
  return changes_of(trace):select(
    "ts",
    "process",
    "id",
    "phase",
    "name = label",
    "device",
    "queue",
    "bytes = if bytes > 0 then bytes end"
  )
end

function tables.coverage(trace)
  local zeros = require "lutra.formats.common.zeros"
  return zeros.gaps(zeros.runs(trace, trace.source), changes_of(trace))
end

function tables.phases()
  return schema().phases()
end

function tables.dependencies(trace)
  return lines_of(trace):where("rule == 'dependency'"):select("before", "after = id")
end

return lutra.format {
  summary = "PoCL's own log of commands (POCL_TRACING=text)",
  detect = LINE,
  models = { "pocl", "devices" },
  tables = tables,
  -- The log does not name its clock, but PoCL on Linux reads no other.
  clocks = function()
    return { { clock = "monotonic_raw", by = "PoCL's choice of clock on Linux" } }
  end,
}
