-- Validates formats/utrace/drivers, and tells by it what an event's name means.
local lutra = require "lutra"

---The lists hold Lua patterns. formats/utrace/drivers says what each means.
---@class lutra.UtraceDriver
---@field key? string
---@field opens string
---@field closes string
---@field opening_arguments? boolean
---@field [string] string[]

local ROLE_LISTS = { "work", "wrappers", "instants", "others" }
local LEVEL_LISTS = { "frame", "buffer", "pass", "label" }
local ROLES = { work = "work", wrappers = "wrapper", instants = "instant", others = "other" }

---@type lutra.TableShape
local DRIVER = {
  required = { "opens", "closes" },
  fields = {
    key = "string",
    name = "string",
    opens = "pattern",
    closes = "pattern",
    opening_arguments = "boolean",
  },
}
for _, lists in ipairs { ROLE_LISTS, LEVEL_LISTS } do
  for _, list in ipairs(lists) do
    DRIVER.fields[list] = { list = "pattern" }
  end
end

function DRIVER.check(driver)
  local list_of = {}
  for _, list in ipairs(ROLE_LISTS) do
    for _, pattern in ipairs(driver[list] or {}) do
      local rest = pattern:match("^" .. driver.opens .. "(.+)")
        or pattern:match("^" .. driver.closes .. "(.+)")
      if rest then
        return ("in `%s`, '%s' has the driver's prefix; write '%s'"):format(list, pattern, rest)
      elseif (list_of[pattern] or list) ~= list then
        return ("'%s' is in `%s` and in `%s`; take it out of one"):format(
          pattern,
          list_of[pattern],
          list
        )
      end
      list_of[pattern] = list
    end
  end
  if driver.opens == driver.closes then
    return "`opens` and `closes` must differ"
  end
end

---A bundled driver is both in the list and under its key.
---@param drivers table<integer|string, lutra.UtraceDriver>
---@return string? problem
local function half_removed(drivers)
  for place, driver in ipairs(drivers) do
    if driver.key and not drivers[driver.key] then
      return ("to take %s out, write table.remove(drivers, %d) as well"):format(driver.key, place)
    end
  end
end

local given =
  lutra.editable("formats/utrace/drivers", { list = DRIVER, values = DRIVER, check = half_removed })

---@return lutra.UtraceDriver[] # those that have only a key, in the order of their keys; and then the list
local function in_order()
  local keys, drivers, is_listed = {}, {}, {}
  for _, driver in ipairs(given) do
    is_listed[driver] = true
  end
  for key, driver in pairs(given) do
    if not is_listed[driver] then
      table.insert(keys, key)
    end
  end
  table.sort(keys)
  for index, key in ipairs(keys) do
    drivers[index] = given[key]
  end
  return table.move(given, 1, #given, #drivers + 1, drivers)
end

local drivers = in_order()

---@param driver lutra.UtraceDriver
---@param kind string
---@param lists string[]
---@return string? # the first of the driver's lists that names it, or else whose pattern fits it
local function listed(driver, kind, lists)
  local fitting
  for _, list in ipairs(lists) do
    for _, pattern in ipairs(driver[list] or {}) do
      if kind == pattern then
        return list
      elseif not fitting and kind:find("^" .. pattern .. "$") then
        fitting = list
      end
    end
  end
  return fitting
end

local schema = {}

---What `schema.classify` gives. `kind` is the name less its prefix, and all are null for an instant.
schema.COLUMNS = {
  "kind:text",
  "opens:bool",
  "role:text",
  "level:text",
  "opening_arguments:bool",
  "is_unknown:bool",
}

---@param driver lutra.UtraceDriver
---@param name string
---@return string? kind # nil unless the name has one of the driver's prefixes
---@return boolean opens
local function without_prefix(driver, name)
  local kind = name:match("^" .. driver.opens .. "(.+)")
  if kind then
    return kind, true
  end
  return name:match("^" .. driver.closes .. "(.+)"), false
end

---The first driver that lists the range decides. If none does, the first whose prefix fits tells its kind.
---@param name string # of an event
---@return any ... # the COLUMNS
function schema.classify(name)
  local unknown
  for _, driver in ipairs(drivers) do
    local kind, opens = without_prefix(driver, name)
    local role = kind and ROLES[listed(driver, kind, ROLE_LISTS)]
    if role == "instant" then
      return nil
    elseif kind and role then
      return kind, opens, role, listed(driver, kind, LEVEL_LISTS), driver.opening_arguments
    elseif kind and not unknown then
      unknown = { kind = kind, opens = opens, driver = driver }
    end
  end
  if unknown then
    return unknown.kind, unknown.opens, "other", nil, unknown.driver.opening_arguments, true
  end
end

return schema
