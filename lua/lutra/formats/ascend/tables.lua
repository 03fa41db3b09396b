-- The tables of an Ascend job.
local additions = require "lutra.formats.ascend.additions"
local clock = require "lutra.formats.ascend.clock"
local files = require "lutra.formats.ascend.files"
local lutra = require "lutra"
local op_types = require "lutra.formats.ascend.op_types"
local report_unreadable = require "lutra.formats.common.unreadable"
local names = require "lutra.formats.ascend.names"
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
  device_work = work.pieces,
  device_steps = work.steps,
  coverage = work.gaps,
  _hashes = names.hashes,
  _rates = clock.rates,
  _steps = steps.read,
}

local RECORD_KINDS =
  { hwts = true, stars = true, aicore = true, ts_track = true, training = true, runtime = true }

---`devices` says of each whether its files have the old names.
function tables._job(trace)
  local streams, infos, unreadable = files.find(trace.path)
  report_unreadable(trace, unreadable)
  local devices, named, unread = {}, false, nil
  for _, stream in ipairs(streams) do
    if RECORD_KINDS[stream.kind] then
      devices[stream.device] = devices[stream.device] ~= false and stream.old == true
    elseif stream.kind == "unread" then
      unread = stream.stem
      trace:report {
        kind = "unread_files",
        message = "files in a layout that lutra does not read",
        count = 1,
        file = unread,
      }
    end
    named = named or stream.kind == "tasks"
  end
  if not next(devices) and (unread or not named) then
    local found = unread and ("; it has %s, whose layout lutra does not read"):format(unread) or ""
    lutra.fail(("%s has no %s%s"):format(trace.name, files.LOOKED_FOR, found))
  end
  return { streams = streams, infos = infos, devices = devices }
end

function tables.files(trace)
  local rows = lutra.builder { "device:int", "kind:text", "path:text" }
  for _, stream in ipairs(trace._job.streams) do
    rows:add(stream.device, stream.kind, stream.stem)
  end
  return rows:finish()
end

function tables.aicore(trace)
  return names.add(trace, records.aicore(trace))
end

---A task id belongs to its stream. An End closes the Start just before it there, so a Start that
---another follows has no End. Ids wrap and are reused at each step, which does no harm unless
---records are lost between the two.
function tables._starts_and_ends(trace)
  local function edges(log)
    return log
      :where("type <= 1 and syscnt <= $most_ticks", clock.LIMIT)
      :ensure("task_type")
      :select("device", "stream", "task", "type", "syscnt", "losses", "task_type")
  end
  local hwts = records.with_losses(trace.hwts)
  -- The records of stars_soc are not in order of time.
  local logged = #trace.stars > 0
    and edges(hwts):concat(edges(trace.stars:ensure "losses"):sort "syscnt")
  local rows = (logged or edges(hwts)):over({ "device", "stream", "task" }, {
    "closed = type == 0 and next(type) == 1 and next(losses) == losses",
    "paired = closed or prev(closed)",
    "ticks = ticks(closed and next(syscnt) - syscnt)",
    "ticks = ticks >= 0 and ticks",
  })
  local loose = rows
    :where("not ticks and (type == 0 or not paired)")
    :with "kind = type == 0 and not paired and 'unfinished' or 'untimed'"
  for _, ends in ipairs {
    { "unfinished", "tasks that log a Start and no End" },
    { "untimed", "tasks that log an End and no Start before it" },
  } do
    local found = loose:where("kind == $kind", { kind = ends[1] })
    trace:report {
      kind = ends[1],
      severity = "info",
      message = ends[2],
      rows = found,
      example = false,
    }
  end
  return { timed = rows:where "ticks", loose = loose, edges = rows }
end

---The runs as the log gives them, which needs no clock rate and no names.
function tables.run_ticks(trace)
  return trace._starts_and_ends.timed:select("device", "stream", "task", "syscnt", "ticks")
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
  local rows =
    clock.convert(trace, names.add(trace, trace._starts_and_ends.loose), { ts = "syscnt" })
  local instants = additions.instants(trace)
  rows = rows:with(NAME):concat(instants and instants:with "kind = 'instant'")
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

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  local facts, several = {}, trace.files:value "min(device) < max(device)"
  ---@param device integer
  ---@param name string
  local function add(device, name, ...)
    facts[#facts + 1] = { (several and ("device %d: "):format(device) or "") .. name, ... }
  end
  for _, top in ipairs(trace.op_types:over("device", "rank = count()"):where("rank == 1"):records()) do
    add(
      top.device,
      "costliest type",
      ("%s (%s%%)"):format(top.op_type, lutra.filter(top.share, ".2"))
    )
    add(top.device, "one run of each of its operators", top.time, trace.op_types:unit "time")
  end
  local unnamed = trace.runs:value "count(op) > 0 and 100 * (sum(not op and dur) / sum(dur))"
  facts[#facts + 1] = unnamed and { "run time with no operator", unnamed, "percent" } or nil
  for _, mean in ipairs(trace.step_means:records()) do
    add(mean.device, "mean step", mean.total, trace.step_means:unit "total")
  end
  facts[#facts + 1] = { "steps", #trace.steps }
  facts[#facts + 1] = { "runs", #trace.runs }
  facts[#facts + 1] = { "time in runs", trace.runs:value "sum(dur) or 0", trace.runs:unit "dur" }
  for _, kind in ipairs { "hwts", "stars", "aicore", "ts_track", "runtime", "training" } do
    facts[#facts + 1] = #trace[kind] > 0 and { kind .. " records", #trace[kind] } or nil
  end
  return facts
end

return {
  open = function(trace)
    local _ = trace._job
  end,
  models = { "devices" },
  tables = tables,
  headline = headline,
  span = function(trace)
    local ends = trace.slices:select("ts = ts + dur"):concat(trace.steps:select "ts = ts + total")
    return ends
      :concat(trace.slices:select "ts", trace.steps:select "ts")
      :group({}, { "first = min(ts)", "last = max(ts)" })
  end,
}
