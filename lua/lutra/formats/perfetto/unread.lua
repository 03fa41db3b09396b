-- Counts the packets that lutra does not read, each kind by its name.
local lutra = require "lutra"

-- By their numbers in Perfetto's trace_packet.proto.
local KINDS = {
  [4] = "inode map",
  [5] = "Chrome events",
  [37] = "heap profile",
  [46] = "trigger",
  [52] = "GPU counters",
  [54] = "Chrome samples",
  [56] = "heap graph",
  [57] = "graphics frames",
  [62] = "Vulkan memory",
  [63] = "GPU log",
  [65] = "Vulkan calls",
  [68] = "memory maps",
  [73] = "memory snapshot",
  [77] = "energy estimates",
  [84] = "statsd atoms",
  [88] = "network packets",
  [91] = "power states",
  [92] = "network packets",
  [95] = "Windows ETW events",
  [117] = "generic task states",
  [118] = "generic CPU frequencies",
  [135] = "stack samples",
}

-- These describe the recording, and hold no events.
local SETTINGS = { 33, 36, 48, 51, 67, 70, 72, 78, 82, 83, 86, 89, 90 }
for _, number in ipairs(SETTINGS) do
  KINDS[number] = "settings"
end

local unread = {}

-- These are read by the tables that need them, through formats/perfetto/contents.
unread.READ_LATER = {
  [7] = "system statistics",
  [9] = "process statistics",
  [38] = "battery",
  [39] = "Android log",
  [40] = "power rails",
  [47] = "package list",
  [53] = "GPU render stages",
  [66] = "stack samples",
  [71] = "GPU memory",
  [76] = "frame timeline",
}

local CONTENT = lutra.protobuf { { "content", "which", 1 } }

---@param number integer
---@return string?
local function name_of(number)
  if unread.READ_LATER[number] then
    return nil
  end
  return KINDS[number] or ("field %d"):format(number)
end

---@param trace lutra.Trace
---@param packets lutra.Table # those that are not read
function unread.report(trace, packets)
  local named = packets:select({}):match("raw", CONTENT):map("content", "name:text", name_of)
  for _, name in named:where("name"):group("name"):rows() do
    trace:report {
      kind = "unread_" .. name:lower():gsub(" ", "_"),
      severity = "info",
      message = ("packets that are not read (%s)"):format(name),
      rows = named:where("name == $name", { name = name }),
    }
  end
end

return unread
