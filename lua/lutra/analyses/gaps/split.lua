-- A device's idle time, split by the host's slice or by the step.
local by_rank = require "lutra.analyses.devices.by_rank"
local host = require "lutra.analyses.devices.host"
local overlaps = require "lutra.models.common.overlaps"
local usage = require "lutra.analyses.devices.usage"

local split = {}

---@param pieces lutra.Table # of gaps, each with the number of its `gap`
---@param keys string[]
---@param whole string[] # the keys of what the shares are of
---@return lutra.Table # the keys, idle, share, count, max
local function totals(pieces, keys, whole)
  local rows = pieces
    :group({ "gap", table.unpack(keys) }, "length = sum(dur)")
    :group(keys, { "idle = sum(length)", "count = count()", "max = max(length)" })
    :over(whole, "share = percent(100 * (idle / whole(sum(idle))))")
  return rows:select(keys):beside(rows:select("idle", "share", "count", "max")):sort "-idle"
end

---Once the launch has begun, the host's code is no longer to blame, so the rest of the gap has the cause `launch`.
---@param trace lutra.Trace
---@param gaps_of fun(rank: lutra.Trace): lutra.Table # from `gaps.between`
---@return lutra.Table # device, cause, host, within, idle, share, count, max
function split.by_host(trace, gaps_of)
  return by_rank(trace, function(rank)
    -- stylua: ignore
    local found = gaps_of(rank):drop("raw"):select(
      "ts", "dur", "device", "cause", "origin_ts", "origin_track", "launch_track", "gap = row()",
      "asked = max(min(launch_ts or origin_ts, ts + dur), ts)"
    )
    local late = found:where "cause == 'host_wait'"
    local waits = host.during(rank, late:with("dur = asked - ts"):where "dur > 0")
    local launches = late:with { "dur = ts + dur - asked", "cause = 'launch'" }
    local pieces = waits:concat(launches:where "dur > 0", found:where "cause ~= 'host_wait'")
    return totals(pieces, { "device", "cause", "host", "within" }, { "device" })
  end):sort "-idle"
end

---A gap counts in the step in whose window it lies, so the sums are the `idle` of `devices --by step`.
---@param trace lutra.Trace
---@param gaps_of fun(rank: lutra.Trace): lutra.Table # from `gaps.between`
---@return lutra.Table # device, step, cause, idle, share, count, max
function split.by_step(trace, gaps_of)
  return by_rank(trace, function(rank)
    local found = gaps_of(rank):drop("raw"):select("ts", "dur", "device", "cause", "gap = row()")
    local pieces = overlaps.cut_by(found, usage.step_windows(rank.device_work), "device")
    return totals(pieces, { "device", "step", "cause" }, { "device", "step" }):sort(
      "device",
      "step"
    )
  end)
end

return split
