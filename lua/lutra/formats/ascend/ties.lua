-- What ties a device's timer to its host's clocks: as a capture starts, the profiler reads both, and writes them to
-- dev_start.log.DEVICE and host_start.log.DEVICE.
local clock = require "lutra.formats.ascend.clock"
local files = require "lutra.formats.ascend.files"
local lutra = require "lutra"

local HOST_CLOCKS = { "monotonic_raw", "realtime" }

---@param trace lutra.Trace
---@param name string
---@return table<string, integer> # the numbers in the job's file of that name; none unless there is just one
local function readings_in(trace, name)
  local paths, readings = files.named(trace.path, name), {}
  if #paths == 1 then
    for key, digits in lutra.source(paths[1]):bytes(1, 4096):gmatch "([%w_]+) *[:=] *(%d+)" do
      readings[key] = math.tointeger(tonumber(digits))
    end
  end
  return readings
end

---@param trace lutra.Trace
---@param device integer
---@return integer? # the time in the trace at which the capture started
local function start_of(trace, device)
  local rows = lutra.builder { "device:int", "syscnt:int" }
  rows:add(device, readings_in(trace, "dev_start.log." .. device).cntvct)
  return clock.convert(trace, rows:finish(), { ts = "syscnt" }):get "ts"
end

---@param trace lutra.Trace
---@return lutra.Tie[] # none for several devices, since each has its own timer
return function(trace)
  local devices, ties = files.job(trace).devices, {}
  local device = next(devices)
  if not device or next(devices, device) then
    return ties
  end
  local start, host = start_of(trace, device), readings_in(trace, "host_start.log." .. device)
  for _, name in ipairs(HOST_CLOCKS) do
    local time = host["clock_" .. name]
    if start and time then
      table.insert(ties, { clock = name, offset = time - start, by = "the job's start logs" })
    end
  end
  return ties
end
