-- Numbers as people write them.
local units = {}

-- Powers of ten from nanoseconds.
units.TIME_SCALES = { ns = 0, us = 3, ["µs"] = 3, ms = 6, s = 9 }

---"1.5ms" in nanoseconds, exactly. A bare number has no unit to go by, so only 0 is accepted.
---@param text string
---@return integer?
function units.duration(text)
  if text == "0" then
    return 0
  end
  local whole, fraction, unit = text:match "^(%d*)%.?(%d*)%s*(%D*)$"
  local scale = units.TIME_SCALES[unit]
  if not scale or whole .. fraction == "" or fraction:find("[1-9]", scale + 1) then
    return nil
  end
  local value = tonumber("0" .. whole .. (fraction .. ("0"):rep(scale)):sub(1, scale))
  if math.type(value) == "integer" then
    return value --[[@as integer]]
  end
  return nil
end

local SIZE_SHIFTS = { [""] = 0, k = 10, m = 20, g = 30, t = 40 }

---"1.5G", "500MB" or "2GiB" in bytes. Each is a power of 1024.
---@param text string
---@return integer?
function units.size(text)
  local digits, prefix = text:lower():match "^([%d.]+)%s*([kmgt]?)i?b?$"
  local number = tonumber(digits or "")
  return number and math.tointeger(math.floor((number + 0.0) * (1 << SIZE_SHIFTS[prefix])))
end

return units
