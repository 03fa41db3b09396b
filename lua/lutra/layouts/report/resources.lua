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
---@return lutra.Table # with the shortest name that tells it from the others, as `owner`
local function with_owners(trace, rows)
  if #trace:split_by_rank() == 0 then
    return rows:with "owner = 'device ' .. (tostring(device) or '')"
  end
  local devices = trace.device_work:group { "rank", "device" }
  if #devices:group "rank" == #devices then
    return rows:with "owner = 'rank ' .. rank"
  end
  return rows:with "owner = 'rank ' .. rank .. ', device ' .. (tostring(device) or '')"
end

---@param work lutra.Table # with `owner` and `title`
---@param gaps lutra.Table # in which a device was not recorded, with `owner`
---@param moment lutra.Moment
---@return lutra.Table # a row for each stream, and for each device that has only gaps. Those of the moment's own rank
---and device come first, and then the busiest
local function streams_of(work, gaps, moment)
  local silent = gaps:anti_join(work, "owner"):with "title = owner"
  return work
    :concat(silent)
    :rank({ "title", "owner", "rank", "device", "stream" }, "dur")
    :with({
      "is_of_rank = rank == $rank or $rank < 0",
      "is_of_device = tostring(device) == $device",
    }, { device = tostring(moment.device), rank = moment.rank or -1 })
    :sort("not is_of_rank", "not is_of_device")
end

---@param trace lutra.Trace
---@param window lutra.Window
---@param moment lutra.Moment
---@return lutra.LaneSpans # a lane for each stream
---@return string? # a note on what is left out
function resources.of_devices(trace, window, moment)
  local work = with_owners(trace, trace:narrow(trace.device_work, window):ensure("rank", "stream"))
  work = work:with "title = if stream then owner .. ', stream ' .. stream else owner end"
  local gaps = by_rank(trace, function(rank)
    return rank:narrow(coverage.gaps(rank, "device"), window)
  end)
  gaps = with_owners(trace, gaps)
  local all = streams_of(work, gaps, moment)
  local shown =
    all:head(MOST_STREAMS):sort("rank", "device", "stream"):select("title", "owner", "lane = row()")
  local spans = work
    :select("ts", "dur", "title", "kind", "label = tostring(short_name)")
    :semi_join(shown, "title")
    :join(shown, "title")
  if #gaps > 0 then
    local whole = shown:cross_join(trace:between(window.from, window.to))
    local unknown = whole:intersect(gaps:union "owner", "owner"):subtract(spans, "title")
    spans = spans:concat(unknown:with(UNKNOWN))
  end
  if #shown < #all then
    return spans, ("More streams that were not idle, and are left out: %d."):format(#all - #shown)
  end
  return spans
end

return resources
