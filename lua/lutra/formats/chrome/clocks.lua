-- What ties the times of a Chrome trace to other clocks.
local reading = require "lutra.formats.chrome.reading"

local clocks = {}

---These numbers pass 2^53, so they are not read as JSON's floats.
---@param text string
---@param key string
---@return integer?
local function integer_at(text, key)
  return math.tointeger(tonumber(text:match('"' .. key .. '"%s*:%s*"?(%d+)') or ""))
end

---@param trace lutra.Trace
---@param name string # of a member of the file's object
---@return string # its first bytes, or nothing
local function member_text(trace, name)
  local member = reading.document(trace).members[name]
  if not member then
    return ""
  end
  return member:bytes(1, 1 << 16)
end

-- Times past this, which is in 2001, count from 1970.
local RECENT = 1000000000000000000

---@param trace lutra.Trace
---@return integer? # the date of its time 0
function clocks.start(trace)
  local base = math.tointeger(tonumber(member_text(trace, "baseTimeNanoseconds"):match "%d+" or ""))
    or integer_at(member_text(trace, "viztracer_metadata"), "baseTimeNanoseconds")
  if not base and (trace:span():get "first" or 0) > RECENT then
    return 0
  end
  return base
end

local DRIFTS = "there is no start_info, so the clocks are tied by profiler_info, through CLOCK_MONOTONIC; "
  .. "a capture on the clock mono_raw drifts from that"

---Ascend's profiler makes its dates from CLOCK_MONOTONIC_RAW, and notes the difference in `start_info`.
---@param trace lutra.Trace
---@param start integer # the date of its time 0
---@return lutra.Tie?
local function of_ascend(trace, start)
  local info = trace:neighbour "start_info" or trace:neighbour "../PROF_*/host/start_info"
  if info then
    local date, raw =
      integer_at(info:bytes(), "collectionTimeBegin"), integer_at(info:bytes(), "clockMonotonicRaw")
    if date and raw then
      return { clock = "monotonic_raw", offset = start - (1000 * date - raw), by = "start_info" }
    end
    trace:report {
      kind = "unread_start_info",
      message = info.name .. " lacks collectionTimeBegin or clockMonotonicRaw",
    }
  end
  info = trace:neighbour "../profiler_info*.json"
  if info then
    local date, since_boot =
      integer_at(info:bytes(), "collectionTimeEnd"), integer_at(info:bytes(), "MonotonicTimeEnd")
    if date and since_boot then
      return {
        clock = "monotonic",
        offset = start - (date - since_boot),
        by = "profiler_info",
        doubt = DRIFTS,
      }
    end
  end
end

---@param trace lutra.Trace
---@return lutra.Tie[]
function clocks.ties(trace)
  local start, metadata = clocks.start(trace), member_text(trace, "metadata")
  if member_text(trace, "viztracer_metadata") ~= "" or metadata:find '"LINUX_CLOCK_MONOTONIC"' then
    return { { clock = "monotonic" } }
  end
  return { start and of_ascend(trace, start) }
end

return clocks
