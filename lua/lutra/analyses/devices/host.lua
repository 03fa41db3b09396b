-- What the host was doing while a device waited for it.
local context = require "lutra.models.devices.context"
local overlaps = require "lutra.models.common.overlaps"

local host = {}

---@param trace lutra.Trace
---@param waits lutra.Table
---@return lutra.Table # ts, dur, track, host: which slice is innermost when, on the threads that ask for any work
local function innermost_slices(trace, waits)
  local work = trace.device_work
  local askers = work:group("track = origin_track"):concat(work:group "track = launch_track")
  local slices = overlaps
    .touching(trace.host_work:drop "raw", waits)
    :semi_join(askers, "track")
    :where("role ~= 'step'")
    :select("ts", "dur", "track", "host = name")
  return overlaps.innermost(slices, "track")
end

---The thread that asks for the next work counts first. Where it is in no slice, as PyTorch's backward thread is between
---two passes, another thread that asks for this device's work counts.
---@param trace lutra.Trace # of one rank
---@param waits lutra.Table # ts, dur, device, the asking thread's `track`, and any more
---@return lutra.Table # their pieces, each with the innermost slice as `host` or null, and that slice's `track`
local function pieces_of(trace, waits)
  local slices = innermost_slices(trace, waits)
  if #slices == 0 then
    return waits:with "host = null('')"
  end
  local rest = waits:subtract(slices, "track")
  local askers = trace.device_work:group { "device", "track = origin_track" }
  local others = overlaps.touching(slices, rest):join(askers, "track"):where "device"
  others = overlaps.innermost(others, "device")
  return waits
    :intersect(slices, "track")
    :concat(rest:drop("track"):intersect(others, "device"), rest:subtract(others, "device"))
end

---Until its origin, work waits for the thread that asks for it. Then it waits for the thread that launches it, which on
---Ascend is another.
---@param waits lutra.Table
---@return lutra.Table # cut at the origin, and with the `track` of that thread
local function by_thread(waits)
  local asking = waits:with { "dur = min(dur, origin_ts - ts)", "track = origin_track" }
  local launching = waits:with {
    "dur = ts + dur - max(ts, origin_ts)",
    "ts = max(ts, origin_ts)",
    "track = launch_track",
  }
  return asking:where("dur > 0"):concat(launching:where "dur > 0")
end

---@param trace lutra.Trace # of one rank
---@param waits lutra.Table # ts, dur, device, and the origin_ts, origin_track and launch_track of the next work
---@return lutra.Table # their pieces, with `host`, and the Python function or else the annotation that it is `within`
function host.during(trace, waits)
  if #waits == 0 then
    return waits:with { "host = null('')", "within = null('')" }
  end
  local pieces = pieces_of(trace, by_thread(waits))
  local instants = pieces:select("ts", "track", "device")
  local near = overlaps.touching(trace.host_work:drop "raw", waits)
  local functions = context.around(instants, near, "function"):rename { caller = "found" }
  return pieces
    :beside(functions:beside(context.around(instants, near, "annotation")))
    :with("within = if caller and caller ~= host then caller elseif found ~= host then found end")
    :drop("caller", "found")
end

return host
