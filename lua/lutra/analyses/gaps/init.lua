-- The gaps in a device's work: why each is there, and what the host did meanwhile.
local by_rank = require "lutra.analyses.devices.by_rank"
local coverage = require "lutra.analyses.coverage"
local devices = require "lutra.analyses.devices"
local kernel = require "lutra.models.kernel.threads"
local launcher = require "lutra.analyses.gaps.launcher"
local overlaps = require "lutra.models.common.overlaps"
local split = require "lutra.analyses.gaps.split"
local validate = require "lutra.analyses.common.validate"

local gaps = {}

-- A shorter gap is the device's own cost of going from one kernel to the next.
gaps.BETWEEN_KERNELS = 30000 -- ns

---@param trace lutra.Trace
---@param ... string # more columns
---@return string[] # those that tell one device from another, and then the others
local function device_and(trace, ...)
  if #trace:split_by_rank() > 0 then
    return { "rank", "device", ... }
  end
  return { "device", ... }
end

---The device waited for the host if the next work was launched only after the gap had begun.
---Time that was not recorded is no gap.
---@param trace lutra.Trace
---@param keys? string|string[] # { "device" } for the device as a whole, or with "stream" for each of those
---@param condition? string # on the work that ends a gap
---@return lutra.Table # the work after each gap, with the `ts`, `dur` and `cause` of the gap
function gaps.between(trace, keys, condition)
  local work, short = devices.work(trace), gaps.BETWEEN_KERNELS
  if work:unit "dur" == "ticks" then
    short = 0
  end
  if type(keys) ~= "table" then
    keys = { keys or "device" }
  end
  if #trace:split_by_rank() > 0 then
    keys = { "rank", table.unpack(keys) }
  end
  local after_gaps = work:over(keys, "idle_since = prev(max(ts + dur))"):where "ts > idle_since"
  local rows = trace:narrow(after_gaps, { where = condition }):with({
    "dur = ts - idle_since",
    "ts = idle_since",
    "is_asked_late = (launch_ts or origin_ts) > idle_since",
    "cause = if is_asked_late then 'host_wait' elseif dur < $short then 'kernel_wait' else 'other' end",
    "_gap = row()",
  }, { short = short })
  local lacking = by_rank(trace, function(rank)
    return coverage.gaps(rank, "device")
  end)
  local unrecorded =
    rows:select(device_and(trace, "ts", "dur", "_gap")):intersect(lacking, device_and(trace))
  return rows:anti_join(unrecorded, "_gap"):drop("_gap", "idle_since", "is_asked_late")
end

---Finds the slice that was innermost for the longest time, in each gap and on each of the host's tracks.
---@param rows lutra.Table # some gaps
---@param host_work lutra.Table
---@return lutra.Table # gap, track, that slice's name as `host` and its `time`, and the time that any slice `covered`
local function busiest_in(rows, host_work)
  local keys = {}
  if host_work:has "rank" then
    keys = { "rank" }
  elseif host_work:has "device" then
    keys = { "device" }
  end
  local spans =
    host_work:ensure("track"):select("ts", "dur", "name", "track", table.unpack(keys)):drop "raw"
  -- Two ranks may give their threads the same numbers.
  spans =
    overlaps.touching(spans, rows):over({ "track", table.unpack(keys) }, "lane = first(row())")
  return overlaps
    .innermost(spans, "lane")
    :intersect(rows:select("ts", "dur", "gap", table.unpack(keys)):drop "raw", keys)
    :group({ "gap", "track", "name" }, "time = sum(dur)")
    :over({ "gap", "track" }, "covered = whole(sum(time))")
    :sort("-time")
    :distinct({ "gap", "track" })
    :rename { host = "name" }
end

-- The thread that is behind in a gap: the program's, unless that had already asked for the work.
local ASKER =
  "asker = if origin_ts > ts or not launch_track then origin_track else launch_track end"

---The thread that launched the next work is looked at first, unless it was in no slice for most of the gap.
---@param rows lutra.Table # some gaps
---@param host_work lutra.Table
---@return lutra.Table # with `host`, the innermost slice that took most of the gap, and its `host_share` of that
local function with_host(rows, host_work)
  if #host_work == 0 then -- whose times could not be compared with a device's ticks
    return rows:ensure("host", "host_share")
  end
  rows = rows:with "gap = row()"
  local chosen = busiest_in(rows, host_work)
    :join(rows:select("gap", "dur", ASKER):drop "raw", "gap")
    :with("is_launching = tostring(track) == tostring(asker) and 2 * covered >= dur")
    :sort("not is_launching", "-covered", "-time")
    :distinct("gap")
    :select("gap", "host", "host_share = percent(100 * (time / dur))")
  return rows:join(chosen, "gap")
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param options lutra.Selection
---@return lutra.Table # with notes on what the trace cannot tell
local function with_notes(trace, rows, options)
  local work = trace:narrow(trace.device_work, options)
  local lacking = work:value "count(not launch_ts)"
  if lacking > 0 and lacking == #work and work:value "count(origin_ts)" > 0 then
    rows = rows:with_note(
      "The trace has the start of each operator, but no launches, so more of the gaps may be waits for the host."
    )
  elseif lacking > 0 and lacking == #work then
    rows =
      rows:with_note "The trace has no launches, so lutra cannot tell which gaps were waits for the host."
  elseif lacking > 0 then
    local note =
      "The launch is missing for %d of %d kernels and copies, so lutra cannot tell if those waited for the host."
    rows = rows:with_note(note:format(lacking, #work))
  end
  return rows:with_note(coverage.note_on_devices(trace))
end

---`idle` adds up to the device's idle time. Streams are idle side by side, so `on_streams` may be far more.
---@param trace lutra.Trace
---@param options? lutra.Selection # `where` chooses gaps by the work that ends them
---@return lutra.Table # device, cause, idle, share, count, max, on_streams
function gaps.by_cause(trace, options)
  options = options or {}
  local function in_window(keys)
    return trace:narrow(
      gaps.between(trace, keys, options.where):with "length = dur",
      trace:window(options)
    )
  end
  local of_devices =
    in_window({ "device" }):select(device_and(trace, "cause", "of_device = dur", "length"))
  local of_streams =
    in_window({ "device", "stream" }):select(device_and(trace, "cause", "of_stream = dur"))
  local rows = of_devices
    :concat(of_streams)
    :group(device_and(trace, "cause"), {
      "idle = sum(of_device) or zero(sum(of_stream))",
      "count = count(of_device)",
      "max = max(length)",
      "on_streams = sum(of_stream) or zero(idle)",
    })
    :over(device_and(trace), "share = percent(100 * (idle / whole(sum(idle))))")
    :select(device_and(trace, "cause", "idle", "share", "count", "max", "on_streams"))
    :sort(device_and(trace, "-idle"))
  return with_notes(trace, rows, options)
end

---@param trace lutra.Trace
---@param options? lutra.Options # `by` is "host" or "step"
---@return lutra.Table # device; cause, host and within, or step and cause; idle, share, count, max
function gaps.split(trace, options)
  options = options or {}
  local function gaps_of(rank)
    return rank:narrow(gaps.between(rank, { "device" }, options.where), trace:window(options))
  end
  if validate.choice("by", options.by, { "host", "step" }) == "host" then
    devices.work(trace)
    return with_notes(trace, split.by_host(trace, gaps_of), options)
  end
  devices.need_steps(trace)
  return with_notes(trace, split.by_step(trace, gaps_of), options)
end

local LONGEST = 10

---The gaps that reach into the window, whole. What the host did is worked out only for those that are given.
---@param trace lutra.Trace
---@param options? lutra.Options # `top` is 10 unless given, and counts the gaps for which `having` holds
---@return lutra.Table # device, ts, dur, cause, host_share, host, next_work
function gaps.longest(trace, options)
  options = options or {}
  local function explained(some)
    local rows = with_host(some, trace.host_work):select(
      device_and(trace, "ts", "dur", "cause", "host_share", "host", "next_work = short_name")
    )
    if launcher.is_known(trace) then
      return rows:beside(launcher.times(trace, some))
    end
    return rows
  end
  local all = trace
    :overlapping(gaps.between(trace, { "device" }, options.where), trace:window(options))
    :sort "-dur"
  local rows
  if options.having then -- it may ask about the host, in any gap
    all = explained(all):where(options.having)
    rows = all:head(validate.top(options, LONGEST))
  else
    rows = explained(all:head(validate.top(options, LONGEST)))
  end
  if #rows == 1 and #all > 1 then
    rows = rows:with_note(("This is the longest of %d gaps; --top 0 shows all."):format(#all))
  elseif #rows < #all then
    rows = rows:with_note(
      ("These are the %d longest of %d gaps; --top 0 shows all."):format(#rows, #all)
    )
  end
  return with_notes(trace, rows, options)
end

---@param trace lutra.Trace
---@return boolean # whether the kernel's events tell what a thread that launches work was doing
function gaps.have_states(trace)
  return launcher.is_known(trace)
end

local NO_STATES = "give the kernel's capture of the same moment with --with, and check its warnings"

---The time in which a device waited for the host, by what the thread that launched its next work was doing.
---@param trace lutra.Trace
---@param options? lutra.Selection
---@return lutra.Table # device, tid, thread, state, reason, idle, share, count, other_tid; the most idle time first
function gaps.by_state(trace, options)
  options = options or {}
  local waits = gaps.between(trace, { "device" }, options.where):where "cause == 'host_wait'"
  if not launcher.is_known(trace) then
    trace:need(waits:head(0), "states of a thread that launches work", NO_STATES)
  end
  waits = trace:narrow(waits, trace:window(options))
  local parts = launcher.parts(trace, waits):with "reason = if state ~= 'running' then cause end"
  local rows = parts
    :beside(waits:select(device_and(trace)):pick(parts, "gap"))
    :group(
      device_and(trace, "tid", "state", "reason", "other_tid"),
      { "idle = sum(dur)", "count = count_distinct(gap)" }
    )
    :over(device_and(trace), "share = percent(100 * (idle / whole(sum(idle))))")
  return kernel
    .with_names(trace, rows)
    :select(
      device_and(
        trace,
        "tid",
        "thread = name",
        "state",
        "reason",
        "idle",
        "share",
        "count",
        "other_tid"
      )
    )
    :sort("-idle")
    :with_note(kernel.caveat(trace))
end

---How long work waited from the end of its launch to its start.
---@param trace lutra.Trace
---@param options? lutra.Selection
---@return lutra.Table # device, count, total, min, p50, p99, max, unlaunched
function gaps.launch_delays(trace, options)
  return trace
    :narrow(devices.work(trace), options or {})
    :group(device_and(trace), {
      "count = count(delay)",
      "total = sum(delay)",
      "min = min(delay)",
      "p50 = p50(delay)",
      "p99 = p99(delay)",
      "max = max(delay)",
      "unlaunched = count(not delay)",
    })
    :sort(device_and(trace))
end

return gaps
