-- What an event's name means, by formats/utrace/drivers.
local lutra = require "lutra"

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
  return driver.opens == driver.closes and "`opens` and `closes` must differ" or nil
end

---A bundled driver is both in the list and under its key.
---@param drivers table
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

---@return table[] # those that have only a key, by that; and then the list
local function in_order()
  local keys, drivers, is_listed = {}, {}, {}
  for _, driver in ipairs(given) do
    is_listed[driver] = true
  end
  for key, driver in pairs(given) do
    keys[#keys + 1] = not is_listed[driver] and key or nil
  end
  table.sort(keys)
  for index, key in ipairs(keys) do
    drivers[index] = given[key]
  end
  return table.move(given, 1, #given, #drivers + 1, drivers)
end

local drivers = in_order()

-- A copy from release 0.1 has no such list, and then cannot tell what is unknown.
local LISTS_OTHERS = false
for _, driver in ipairs(drivers) do
  LISTS_OTHERS = LISTS_OTHERS or driver.others ~= nil
end

---@param driver table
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

local meanings = {}

---What `meanings.of` gives. `kind` is the name less its prefix, and all are null for an instant.
meanings.COLUMNS = {
  "kind:text",
  "opens:bool",
  "role:text",
  "level:text",
  "opening_arguments:bool",
  "is_unknown:bool",
}

---@param name string
---@return any ...
function meanings.of(name)
  local kind, opens, both
  for _, driver in ipairs(drivers) do
    local opened = name:match("^" .. driver.opens .. "(.+)")
    local found = opened or name:match("^" .. driver.closes .. "(.+)")
    local role = found and ROLES[listed(driver, found, ROLE_LISTS)]
    if role == "instant" then
      return nil
    elseif role then
      return found,
        opened ~= nil,
        role,
        listed(driver, found, LEVEL_LISTS),
        driver.opening_arguments
    elseif found and not kind then
      kind, opens, both = found, opened ~= nil, driver.opening_arguments
    end
  end
  return kind, opens, kind and "other", nil, both, kind ~= nil and LISTS_OTHERS
end

return meanings
