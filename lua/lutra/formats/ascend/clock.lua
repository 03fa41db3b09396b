-- `syscnt` counts a device timer of fixed rate, not core cycles.
local cjson = require "cjson.safe"
local files = require "lutra.formats.ascend.files"
local lutra = require "lutra"

local clock = {}

---No timer runs for long enough to pass this, so a higher count is damage.
clock.LIMIT = { most_ticks = math.maxinteger }

-- Files with the names of 2020 come from the Ascend 910, as far as is known.
local OLD_MHZ = 100

---@param mhz any
---@return integer? # nil unless it is a plausible rate
local function hertz(mhz)
  local number = tonumber(mhz)
  if number and number >= 0.001 and number <= 1e6 then
    return math.floor(number * 1e6 + 0.5)
  end
end

---@param info any # a decoded info.json
---@return any # its DeviceInfo[0].hwts_frequency
local function stated_mhz(info)
  if type(info) ~= "table" or type(info.DeviceInfo) ~= "table" then
    return nil
  end
  local device = info.DeviceInfo[1]
  if type(device) == "table" then
    return device.hwts_frequency
  end
end

---@param trace lutra.Trace
---@param path string
---@return integer?
local function from_info(trace, path)
  local rate = hertz(stated_mhz(cjson.decode(lutra.source(path):text():bytes())))
  if not rate then
    trace:report {
      kind = "unreadable_info",
      message = "it gives no DeviceInfo[0].hwts_frequency",
      file = path,
    }
  end
  return rate
end

---Each device's rate in Hz. It is nil if any is unknown, since a column cannot mix ticks with times.
---@type fun(trace: lutra.Trace): table<integer, integer>?
local rates_of = lutra.cached(function(trace)
  local given = hertz(trace.options.mhz)
  if trace.options.mhz and not given then
    lutra.fail("--mhz must be from 0.001 to 1000000", 2)
  end
  local job, rates, is_assumed = files.job(trace), {}, false
  for device, has_old_names in pairs(job.devices) do
    local rate = given
    if not rate and job.infos[device] then
      rate = from_info(trace, job.infos[device])
    end
    if not rate and has_old_names then
      rate, is_assumed = hertz(OLD_MHZ), true
    elseif not rate then
      trace:report {
        kind = "unknown_clock",
        message = "no info.json gives the clock's rate, so times are in ticks; give --mhz",
      }
      return nil
    end
    rates[device] = rate
  end
  if is_assumed then
    local message =
      "no info.json gives the clock's rate, so the Ascend 910's %d MHz is assumed; --mhz sets it"
    trace:report { kind = "assumed_clock", message = message:format(OLD_MHZ) }
  end
  return rates
end)

local CONVERTED = "%s(if abs(%s) / hz < 9.2e9 then scale(%s, 1000000000, hz) end)"

---Turns columns of ticks into times. One that is too large for 64 bits of nanoseconds becomes null.
---@param trace lutra.Trace
---@param rows lutra.Table # with `device`
---@param columns table<string, string> # each name, and its expression in ticks; only `ts` is an instant
---@return lutra.Table
function clock.convert(trace, rows, columns)
  local rates, definitions = rates_of(trace), {}
  for name, ticks in pairs(columns) do
    local unit = "duration"
    if not rates then
      unit = "ticks"
    elseif name == "ts" then
      unit = "instant"
    end
    definitions[name] = CONVERTED:format(unit, ticks, ticks)
  end
  return rows
    :with("hz = $rates[device] or 1000000000", { rates = rates or {} })
    :with(definitions)
    :drop "hz"
end

return clock
