-- Which clock a recording's times are on.
local file_of = require "lutra.formats.perf.file"

local CLOCKS = { [0] = "realtime", [1] = "monotonic", [4] = "monotonic_raw", [7] = "boot" }

local SCHEDULERS = {
  clock = "monotonic",
  doubt = "its times are on the scheduler's clock, which only roughly follows the clock that programs read; "
    .. "record with perf record -k mono",
}

---@param trace lutra.Trace
---@return lutra.Tie[]
return function(trace)
  local file = file_of(trace)
  local id = file.attributes[1].clock
  if not id then
    return { SCHEDULERS }
  elseif not CLOCKS[id] then
    return {}
  end
  local ties, part = { { clock = CLOCKS[id] } }, file.features.clock_data
  if id ~= 0 and part and #part.source >= 24 then
    local date, time = ("<i8i8"):unpack(part.source:bytes(9, 24))
    table.insert(ties, { clock = "realtime", offset = date - time, by = "its clock data" })
  end
  return ties
end
