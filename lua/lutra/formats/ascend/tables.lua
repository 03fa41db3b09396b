-- The tables of an Ascend job.
local additions = require "lutra.formats.ascend.additions"
local clock = require "lutra.formats.ascend.clock"
local files = require "lutra.formats.ascend.files"
local lutra = require "lutra"
local names = require "lutra.formats.ascend.names"
local op_types = require "lutra.formats.ascend.op_types"
local paired_runs = require "lutra.formats.ascend.runs"
local records = require "lutra.formats.ascend.records"
local steps = require "lutra.formats.ascend.steps"
local work = require "lutra.formats.ascend.work"

---@type table<string, lutra.Maker>
local tables = {
  hwts = records.hwts,
  stars = require "lutra.formats.ascend.stars",
  additions = additions.table,
  ts_track = records.ts_track,
  runtime = records.runtime,
  training = records.training,
  operators = names.operators,
  steps = steps.table,
  step_means = steps.means,
  collectives = steps.collectives,
  device_work = work.all,
  device_steps = work.steps,
  coverage = work.gaps,
}

function tables.files(trace)
  local rows = lutra.builder { "device:int", "kind:text", "path:text" }
  for _, stream in ipairs(files.job(trace).streams) do
    rows:add(stream.device, stream.kind, stream.stem)
  end
  return rows:finish()
end

function tables.aicore(trace)
  return names.add(trace, records.aicore(trace))
end

---The runs as the log gives them, which needs no clock rate and no names.
function tables.run_ticks(trace)
  return paired_runs(trace).timed:select("device", "stream", "task", "syscnt", "ticks")
end

function tables.runs(trace)
  local rows = clock.convert(
    trace,
    names.add(trace, trace.run_ticks),
    { ts = "syscnt", dur = "number(ticks)" }
  )
  trace:report {
    kind = "time_overflow",
    message = "runs whose time is too large to be nanoseconds",
    rows = rows:where "not (ts and dur)",
    example = false,
  }
  return rows:select("device", "stream", "task", "ts", "dur", "ticks", "op", "op_type")
end

local NAME = "name = op or 'task ' .. task"
local PROCESS_NAME, THREAD = "process_name = 'device ' .. device", "thread = 'stream ' .. stream"

function tables.slices(trace)
  return trace.runs:where("ts and dur"):select(
    "ts",
    "dur",
    "self = dur",
    "depth = 0",
    NAME,
    "category = op_type",
    "process = device",
    "track = stream",
    "task",
    PROCESS_NAME,
    THREAD
  )
end

function tables.marks(trace)
  local unmatched = names.add(trace, paired_runs(trace).unmatched)
  local rows = clock.convert(trace, unmatched, { ts = "syscnt" }):with(NAME)
  for _, instants in ipairs(additions.instants(trace)) do
    rows = rows:concat(instants:with "kind = 'instant'")
  end
  return rows:select(
    "ts",
    "kind",
    "name",
    "process = device",
    "track = stream",
    "task",
    PROCESS_NAME,
    THREAD
  )
end

---As MindInsight counts: an operator's time is the mean of its runs, so a type's is the sum of those
---means, and its share is of that sum over all types on the device. Only the sum is rounded.
function tables.op_types(trace)
  return op_types(trace.runs)
end

return {
  open = function(trace)
    files.job(trace)
  end,
  models = { "devices" },
  tables = tables,
  headline = require "lutra.formats.ascend.headline",
  clocks = function(trace)
    return require "lutra.formats.ascend.ties"(trace)
  end,
  span = function(trace)
    local ends = trace.slices:select("ts = ts + dur"):concat(trace.steps:select "ts = ts + total")
    return ends
      :concat(trace.slices:select "ts", trace.steps:select "ts")
      :group({}, { "first = min(ts)", "last = max(ts)" })
  end,
}
