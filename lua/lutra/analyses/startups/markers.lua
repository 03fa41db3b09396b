-- Finds the slices and instants that formats/common/startups names.
local lutra = require "lutra"

local markers = {}

local PHASES = { list = { required = { 1, 2 }, fields = { "string", "pattern", type = "string" } } }

local RULES = lutra.editable("formats/common/startups", {
  required = { "android", "openharmony" },
  fields = {
    android = {
      required = {
        "launch",
        "outcome",
        "completed",
        "launching",
        "intent",
        "finished",
        "phases",
        "unnamed",
        "fully_drawn",
      },
      fields = {
        unnamed = { values = "boolean" },
        completed = { values = "string|boolean" },
        phases = PHASES,
      },
      values = "pattern",
    },
    openharmony = {
      required = { "before", "application", "ability", "foreground" },
      fields = { before = PHASES, foreground = { list = "pattern" } },
      values = "pattern",
    },
  },
})

markers.ANDROID, markers.OPENHARMONY = RULES.android, RULES.openharmony

---A slice or an instant.
---@class lutra.StartMarker
---@field ts integer
---@field stop? integer
---@field process? integer|string
---@field is_main boolean # it is on its process's main thread
---@field [integer] string # the pattern's captures

---Most traces have many names and no start, so the plain text in a pattern is looked for first.
---@param pattern string
---@return string # letters that every name which fits must hold
local function plain_part(pattern)
  return pattern:match "^%^?([%w: ]*)[%w: ][*?-]" or pattern:match "^%^?([%w: ]*)"
end

---@param rows lutra.Table # slices or marks
---@param pattern string
---@return lutra.StartMarker[] # in order of time
function markers.fitting(rows, pattern)
  local found = {}
  if #rows == 0 then
    return found
  end
  local near = rows
    :where("contains(tostring(name), $part)", { part = plain_part(pattern) })
    :ensure("dur", "tid", "async")
    :sort "ts"
  local columns = near:select(
    "ts",
    "ts + dur",
    "process",
    "tostring(name)",
    "not async and tostring(tid) == tostring(process)"
  )
  for _, ts, stop, process, name, is_main in columns:rows() do
    local marker = { name:match(pattern) }
    if marker[1] then
      marker.ts, marker.stop, marker.process, marker.is_main = ts, stop, process, is_main
      table.insert(found, marker)
    end
  end
  return found
end

---@param list table[] # in order of `ts`
---@param time integer
---@return integer # the index of the first that begins at that time or later
local function index_of(list, time)
  local low, high = 1, #list + 1
  while low < high do
    local middle = (low + high) // 2
    if list[middle].ts < time then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end

---@param list table[] # in order of `ts`
---@param from integer
---@param to? integer
---@param is_wanted? fun(marker: table): boolean
---@return table? # the first that begins from the one time and before the other
function markers.first(list, from, to, is_wanted)
  for index = index_of(list, from), #list do
    if to and list[index].ts >= to then
      return nil
    elseif not is_wanted or is_wanted(list[index]) then
      return list[index]
    end
  end
end

---@param list table[] # in order of `ts`
---@param to integer
---@return table? # the last that begins before that time
function markers.last(list, to)
  return list[index_of(list, to) - 1]
end

---@param list table[] # in order of `ts`
---@param from integer
---@param to integer
---@return table[] # those that begin from the one time and before the other
function markers.between(list, from, to)
  return table.move(list, index_of(list, from), index_of(list, to) - 1, 1, {})
end

---@param list table[]
---@param key "process"|integer # a field, or the number of a capture
---@return table<any, table[]> # by that; a value that none has gives an empty list
function markers.by(list, key)
  local lists = {}
  for _, marker in ipairs(list) do
    if marker[key] then
      lists[marker[key]] = lists[marker[key]] or {}
      table.insert(lists[marker[key]], marker)
    end
  end
  return setmetatable(lists, {
    __index = function()
      return {}
    end,
  })
end

return markers
