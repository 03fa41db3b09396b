-- `syscnt` counts a device timer of fixed rate, not core cycles.
local cjson = require "cjson.safe"
local lutra = require "lutra"

local clock = {}

---No timer runs for so long that it passes this, so a higher count is damage.
clock.LIMIT = { most_ticks = math.maxinteger }

-- Files with the names of 2020 come from the Ascend 910, as far as is known.
local OLD_MHZ = 100

---@param mhz any
---@return integer?
local function hertz(mhz)
  local number = tonumber(mhz)
  return number and number >= 0.001 and number <= 1e6 and math.floor(number * 1e6 + 0.5) or nil
end

---@param trace lutra.Trace
---@param path string
---@return integer?
local function from_info(trace, path)
  local info = cjson.decode(lutra.source(path):text():bytes())
  local devices = type(info) == "table" and info.DeviceInfo
  local rate = type(devices) == "table"
    and type(devices[1]) == "table"
    and hertz(devices[1].hwts_frequency)
  if not rate then
    trace:report {
      kind = "unreadable_info",
      message = "it gives no DeviceInfo[0].hwts_frequency",
      file = path,
    }
  end
  return rate or nil
end

---Each device's rate in Hz; or nil, if any is unknown, since a column cannot mix ticks with times.
---@param trace lutra.Trace
---@return table<integer, integer>|false
function clock.rates(trace)
  local given = trace.options.mhz
    and (hertz(trace.options.mhz) or lutra.fail("--mhz must be from 0.001 to 1000000", 2))
  local rates, assumed = {}, false
  for device, old in pairs(trace._job.devices) do
    rates[device] = given or trace._job.infos[device] and from_info(trace, trace._job.infos[device])
    if not rates[device] and not old then
      trace:report {
        kind = "unknown_clock",
        message = "no info.json gives the clock's rate, so times are in ticks; give --mhz",
      }
      return false
    end
    assumed = assumed or not rates[device]
    rates[device] = rates[device] or hertz(OLD_MHZ)
  end
  if assumed then
    local message =
      "no info.json gives the clock's rate, so the Ascend 910's %d MHz is assumed; --mhz sets it"
    trace:report { kind = "assumed_clock", message = message:format(OLD_MHZ) }
  end
  return rates
end

---Turns columns of ticks into times. One that is too large for 64 bits of nanoseconds becomes null.
---@param trace lutra.Trace
---@param rows lutra.Table # with `device`
---@param columns table<string, string> # each name, and its expression in ticks; only `ts` is an instant
---@return lutra.Table
function clock.convert(trace, rows, columns)
  local rates, definitions = trace._rates, {}
  for name, ticks in pairs(columns) do
    local time_unit = name == "ts" and "instant" or "duration"
    local unit = rates and time_unit or "ticks"
    local form = "%s(abs(%s) / hz < 9.2e9 and scale(%s, 1000000000, hz))"
    definitions[name] = form:format(unit, ticks, ticks)
  end
  return rows
    :with("hz = $rates[device] or 1000000000", { rates = rates or {} })
    :with(definitions)
    :drop "hz"
end

return clock
