-- The tables of a rank of which there are only summaries.
local places = require "lutra.formats.common.place"
local profile = require "lutra.formats.common.ascend.profile"
local summaries = require "lutra.formats.common.ascend.summaries"
local work = require "lutra.formats.ascend-summary.work"

---@type table<string, lutra.Maker>
local tables = { device_memory = summaries.memory }

function tables.device_work(trace)
  return places.added_to(work.read(trace).rows:drop "category", work.place(trace))
end

function tables.slices(trace)
  return work.read(trace).rows:select(
    "ts",
    "dur",
    "name",
    "category",
    "process = 'NPU ' .. device",
    "track = if kind == 'communication' then 'group ' .. (group or '') else 'stream ' .. (stream or 0) end",
    "role = kind",
    "thread = track",
    "process_name = process"
  )
end

---The summaries say how long a step took on the device, but not when the host began it. Ascend's `Stage` is that
---length, less the `Bubble`, which is the time spent receiving in a pipeline.
function tables.device_steps(trace)
  local found = work.read(trace)
  local steps = found.rows
    :where("step")
    :group("step", { "start = min(ts)", "dur = max(ts + dur) - start" })
    :rename { ts = "start" }
  if found.has_kernels then
    return steps
  end
  local stated = summaries.steps(trace):select("step", "window = stage + (bubble or 0)")
  return steps:join(stated:distinct "step", "step")
end

---@param trace lutra.Trace
---@return boolean # whether Ascend's own totals have work of a kind of which the summaries have far less
local function lacks_work(trace)
  local found = work.read(trace).rows:group({}, {
    "computing = sum(if kind == 'compute' then dur end) or 0",
    "communication = sum(if kind == 'communication' then dur end) or 0",
  })
  local is_short =
    "sum(computing) * 0.999 > $computing or sum(communication) * 0.999 > $communication"
  return summaries.steps(trace):value(is_short, found:record()) == true
end

function tables.coverage(trace)
  local found, whole = work.read(trace), trace:between():with "recorded = false"
  if not found.is_whole then
    return whole:with "cause = 'cut'"
  elseif not found.has_kernels then
    return whole:with "cause = 'only collectives'"
  elseif lacks_work(trace) then
    trace:report {
      kind = "short_summary",
      message = "the summaries have less work than step_trace_time.csv counts, so one may be cut short",
    }
    return whole:with "cause = 'cut'"
  end
  return whole:head(0):with "cause = 'cut'"
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  local found = work.read(trace)
  local facts = { { "read from", table.concat(found.names, " and ") .. "; there is no timeline" } }
  places.add_fact(facts, work.place(trace))
  table.insert(facts, { "device", found.rows:get "device" })
  return facts
end

return {
  open = function(trace)
    work.read(trace) -- so that a rank with no work is left out of its job
  end,
  models = { "devices" },
  tables = tables,
  headline = headline,
  span = function(trace)
    return work.read(trace).rows:group({}, { "first = min(ts)", "last = max(ts + dur)" })
  end,
  clock_start = function()
    return 0
  end,
  clocks = function(trace)
    return { profile.tie(trace, 0) }
  end,
}
