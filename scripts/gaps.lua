local gaps = require "lutra.analyses.gaps"
local lutra = require "lutra"
local usage = require "lutra.analyses.devices.usage"

---@param trace lutra.Trace
---@param keys string[]
---@param options table
---@return lutra.Table # cut to fit the window; each keeps its cause, and its whole `length`
local function gaps_of(trace, keys, options)
  return trace:narrow(
    gaps.between(trace, keys, options.where):with "length = dur",
    trace:window(options)
  )
end

---`idle` adds up to the device's idle time. Streams are idle side by side, so `on_streams` may be far more.
---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function by_cause(trace, options)
  local of_devices =
    gaps_of(trace, { "device" }, options):select("device", "cause", "idle = dur", "length")
  local of_streams =
    gaps_of(trace, { "device", "stream" }, options):select("device", "cause", "on_streams = dur")
  return of_devices
    :concat(of_streams)
    :group({ "device", "cause" }, {
      "count = count(idle)",
      "max = max(length)",
      "total = sum(idle) or 0 * sum(on_streams)",
      "streams = sum(on_streams) or 0 * sum(idle)",
    })
    :over("device", "share = percent(100 * (total / whole(sum(total))))")
    :select("device", "cause", "idle = total", "share", "count", "max", "on_streams = streams")
    :sort("device", "-idle")
end

local LONGEST = 10

---What the host was doing is worked out only for the longest, so those are chosen before any --sort.
---@param trace lutra.Trace
---@param options table
---@param order table # for `arranged`
---@return lutra.Table
local function longest(trace, options, order)
  local function explained(some)
    return gaps
      .with_host(some, trace.host_work)
      :select("device", "ts", "dur", "cause", "host_share", "host", "next_work = short_name")
  end
  local all = trace
    :overlapping(gaps.between(trace, { "device" }, options.where), trace:window(options))
    :sort "-dur"
  local count = options.top or LONGEST
  local rows
  if order.having then -- it may ask about the host, in any gap
    all = explained(all):where(order.having)
    rows = all:head(count)
  else
    rows = explained(all:head(count))
  end
  local cut = ("These are the %d longest of %d gaps; --top 0 shows all."):format(#rows, #all)
  return rows:arranged(order):with_note(#rows < #all and cut or nil)
end

---@param work lutra.Table
---@return lutra.Table
local function delays(work)
  return work
    :group("device", {
      "count = count(delay)",
      "total = sum(delay)",
      "min = min(delay)",
      "p50 = p50(delay)",
      "p99 = p99(delay)",
      "max = max(delay)",
      "unlaunched = count(not delay)",
    })
    :sort "device"
end

---@param work lutra.Table
---@return string?
local function launch_note(work)
  local lacking = work:value "count(not launch_ts)"
  if lacking > 0 and lacking == #work then
    return "The trace has no launches, so no gap can be put down to the host."
  elseif lacking > 0 then
    local note =
      "%d of %d pieces of work have no launch, so the gaps before them cannot be put down to the host."
    return note:format(lacking, #work)
  end
end

local LEGEND = [[
host_wait: the next work was launched only after the gap had begun.
kernel_wait: it was already launched, and the gap is under 30 us. other: any longer wait.
]]

---@param file file*
---@param trace lutra.Trace
---@param causes lutra.Table
---@param options table
local function write_all(file, trace, causes, options)
  local work = trace:narrow(trace.device_work, options)
  file:write "Idle time by cause\n"
  causes:write(file)
  file:write(LEGEND, "\nThe longest gaps, and what the host was doing\n")
  longest(trace, options, {}):write(file)
  if work:value "count(delay)" > 0 then
    file:write "\nThe delay from the end of a launch to the start of its work\n"
    delays(work):write(file)
  end
end

return lutra.command {
  summary = "Why an accelerator was idle, and how long its work waited after its launch",
  group = "waits",
  description = "People get all three tables, and programs the one that is asked for. "
    .. "--where chooses gaps by the work that ends them.",
  needs = usage.NEEDS,
  common = { "from", "to", "where", "sort" },
  -- stylua: ignore
  answer_columns = {
    "cause", "idle", "share", "count", "total", "min", "p50", "p99", "max", "unlaunched", "on_streams",
    "host_share", "host", "next_work",
  },
  options = {
    { "--longest", type = "flag", help = "list the longest gaps, with what the host was doing" },
    { "--launches", type = "flag", help = "give the delay from launch to start" },
    {
      "--top",
      type = "limit",
      value = "N",
      help = "rows to show; 0 for all (default: all, but 10 gaps)",
    },
  },
  run = function(trace, options)
    local work = trace:narrow(trace.device_work, options)
    if options.longest and options.launches then
      lutra.fail("give either --longest or --launches", 2)
    elseif options.longest then
      return longest(trace, options, options)
        :with_note(launch_note(work))
        :with_note(usage.caveat(trace))
    elseif options.launches then
      trace:need(trace.device_work:where "delay", "launches", "record the host's calls too")
      return delays(work):arranged(options):top(options.top or math.maxinteger)
    end
    local causes = by_cause(trace, options)
      :with_note(launch_note(work))
      :with_note(usage.caveat(trace))
      :arranged(options)
    return causes:top(options.top or math.maxinteger),
      function(file)
        write_all(file, trace, causes, options)
      end
  end,
}
