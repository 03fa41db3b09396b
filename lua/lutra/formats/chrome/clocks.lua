-- What ties the times of a Chrome trace to other clocks.
local profile = require "lutra.formats.common.ascend.profile"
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

---@param trace lutra.Trace
---@return lutra.Tie[]
function clocks.ties(trace)
  local start, metadata = clocks.start(trace), member_text(trace, "metadata")
  if member_text(trace, "viztracer_metadata") ~= "" or metadata:find '"LINUX_CLOCK_MONOTONIC"' then
    return { { clock = "monotonic" } }
  end
  return { start and profile.tie(trace, start) }
end

return clocks
