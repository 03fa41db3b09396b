-- The lanes of a moment that show the machine: which thread had each CPU, and which work each device.
local by_rank = require "lutra.analyses.devices.by_rank"
local coverage = require "lutra.analyses.coverage"
local threads = require "lutra.models.kernel.threads"

local resources = {}

local MOST_CPUS, MOST_STREAMS = 8, 6

local UNKNOWN = { "kind = 'not traced'", "label = kind" }

---@param trace lutra.Trace
---@param window lutra.Window
---@param moment lutra.Moment
---@return lutra.LaneSpans # a CPU that is idle all the time has no lane
---@return string? # a note on what is left out
function resources.of_cpus(trace, window, moment)
  local own = { tid = moment.tid or -1, cpu = moment.cpu or -1 }
  local sched = trace:narrow(trace.sched, window):where("dur > 0"):select("ts", "dur", "cpu", "tid")
  local runs = sched:where "tid ~= 0"
  runs = runs
    :beside(threads.labels(trace, runs))
    :with("kind = if tid == $tid or $tid < 0 then 'running' else 'other thread' end", own)
  local whole = trace.sched:group("cpu"):cross_join(trace:between(window.from, window.to))
  local spans = runs:concat(whole:subtract(sched, "cpu"):with(UNKNOWN))
  local all = spans:group(
    "cpu",
    { is_own = "count(tid == $tid or cpu == $cpu) > 0", busy = "sum(if tid then dur end)" },
    own
  )
  local shown = all:sort("not is_own", "-busy"):head(MOST_CPUS)
  spans = spans:semi_join(shown, "cpu"):with { "lane = cpu", "title = 'CPU ' .. cpu" }
  if #shown < #all then
    return spans, ("More CPUs that were not idle, and are left out: %d."):format(#all - #shown)
  end
  return spans
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `device`
---@return lutra.Table # with its name as `owner`, which in a job has its rank too
local function with_owners(trace, rows)
  if #trace:split_by_rank() > 0 then
    return rows:with "owner = 'rank ' .. rank .. ', device ' .. (tostring(device) or '')"
  end
  return rows:with "owner = 'device ' .. (tostring(device) or '')"
end

---@param trace lutra.Trace
---@param window lutra.Window
---@param moment lutra.Moment
---@return lutra.LaneSpans # a lane for each stream; those of the moment's own device come first
---@return string? # a note on what is left out
function resources.of_devices(trace, window, moment)
  local work = trace:narrow(trace.device_work, window):ensure("rank", "stream")
  work = with_owners(trace, work)
  work = work:with "title = if stream then owner .. ', stream ' .. stream else owner end"
  local gaps = by_rank(trace, function(rank)
    return rank:narrow(coverage.gaps(rank, "device"), window)
  end)
  local spans = work
    :select("ts", "dur", "rank", "device", "title", "kind", "label = tostring(short_name)")
    :concat(with_owners(trace, gaps):with("title = owner"):with(UNKNOWN))
  local own = { device = tostring(moment.device), rank = moment.rank or -1 }
  local all = spans
    :with("is_own = tostring(device) == $device and (rank == $rank or $rank < 0)", own)
    :rank({ "title", "is_own" }, "dur")
  local shown =
    all:sort("not is_own"):head(MOST_STREAMS):sort("title"):select("title", "lane = row()")
  spans = spans:semi_join(shown, "title"):join(shown, "title")
  if #shown < #all then
    return spans, ("More streams that were not idle, and are left out: %d."):format(#all - #shown)
  end
  return spans
end

return resources
