-- The gaps between pieces of a device's work: why each is there, and what the host did meanwhile.
local coverage = require "lutra.models.common.coverage"
local overlaps = require "lutra.models.common.overlaps"

local gaps = {}

gaps.CAUSES = { "host_wait", "kernel_wait", "other" }

-- A shorter gap is the device's own cost of going from one kernel to the next.
local BETWEEN_KERNELS = 30000 -- ns

---The device waited for the host if the next work was launched only after the gap had begun.
---Time that was not recorded is no gap.
---@param trace lutra.Trace
---@param keys string[] # { "device" } for the device as a whole, or with "stream" for each of those
---@param condition? string # on the work that ends a gap
---@return lutra.Table # the work after each gap, with the `ts`, `dur` and `cause` of the gap
function gaps.between(trace, keys, condition)
  local work = trace.device_work
  local short = { short = work:unit "dur" == "ticks" and 0 or BETWEEN_KERNELS }
  local rows = trace
    :narrow(
      work:over(keys, "reached = prev(max(ts + dur))"):where "ts > reached",
      { where = condition }
    )
    :with({
      "dur = ts - reached",
      "ts = reached",
      "cause = if launch_ts > reached then 'host_wait' elseif dur < $short then 'kernel_wait' else 'other' end",
      "_gap = row()",
    }, short)
  local unrecorded =
    rows:select("ts", "dur", "device", "_gap"):intersect(coverage.gaps(trace, "device"), "device")
  return rows:anti_join(unrecorded, "_gap"):drop "_gap"
end

---@param rows lutra.Table # some gaps
---@param host_work lutra.Table
---@return lutra.Table # for each gap and track: `gap`, `track`, the `host` slice with most own `time`
local function busiest_in(rows, host_work)
  local spans = overlaps.touching(
    host_work:ensure("track"):select("ts", "dur", "name", "track"):drop "raw",
    rows
  )
  return overlaps
    .innermost(spans, "track")
    :intersect(rows:select("ts", "dur", "gap"):drop "raw")
    :group({ "gap", "track", "name" }, "time = sum(dur)")
    :over({ "gap", "track" }, "covered = whole(sum(time))")
    :sort("-time")
    :group(
      { "gap", "track" },
      { "host = first(name)", "time = first(time)", "covered = first(covered)" }
    )
end

---The thread that launched the next work is looked at first, unless it was in no slice for most of the gap.
---@param rows lutra.Table # some gaps
---@param host_work lutra.Table
---@return lutra.Table # with `host`, the innermost slice that took most of the gap, and its `host_share` of that
function gaps.with_host(rows, host_work)
  rows = rows:with "gap = row()"
  local chosen = busiest_in(rows, host_work)
    :join(rows:select("gap", "dur", "launch_track"):drop "raw", "gap")
    :with("is_launching = track .. '' == launch_track .. '' and 2 * covered >= dur")
    :sort("not is_launching", "-covered", "-time")
    :group("gap", { "host = first(host)", "host_share = first(percent(100 * (time / dur)))" })
  return rows:join(chosen, "gap")
end

return gaps
