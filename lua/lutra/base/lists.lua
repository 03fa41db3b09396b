-- Small helpers for Lua tables.
local core = require "lutra.core"

local lists = {}

---Never print or define anything in `pairs` order: it changes from run to run.
---@param map table
---@return string[]
function lists.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    if type(key) == "string" then
      keys[#keys + 1] = key
    end
  end
  if keys[2] then
    table.sort(keys)
  end
  return keys
end

---@generic A, B
---@param list A[]
---@param f fun(item: A, index: integer): B?
---@return B[] # without the nils
function lists.map(list, f)
  local results = core.table(#list, 0)
  for index = 1, #list do
    results[#results + 1] = f(list[index], index)
  end
  return results
end

---@generic T
---@param list T[]
---@param is_kept fun(item: T): any
---@return T[]
function lists.filter(list, is_kept)
  local kept = {}
  for index = 1, #list do
    if is_kept(list[index]) then
      kept[#kept + 1] = list[index]
    end
  end
  return kept
end

---@generic T
---@param list T[]
---@param more T[]
---@return T[] list
function lists.extend(list, more)
  return table.move(more, 1, #more, #list + 1, list)
end

---A shallow copy, with the entries of `changes` put over it.
---@param map table
---@param changes? table
---@return table
function lists.copy(map, changes)
  local copy = {}
  if changes then
    copy = lists.copy(changes)
  end
  for key, value in pairs(map) do
    if copy[key] == nil then
      copy[key] = value
    end
  end
  return copy
end

---One item as a list of it, and nil as an empty one.
---@param value any
---@return any
function lists.of(value)
  if type(value) == "table" then
    return value
  end
  return { value }
end

---@param text string
---@return string[]
function lists.words(text)
  local words = {}
  for word in text:gmatch "%S+" do
    words[#words + 1] = word
  end
  return words
end

---@param list any[]
---@param item any
---@return boolean
function lists.has(list, item)
  for index = 1, #list do
    if list[index] == item then
      return true
    end
  end
  return false
end

---@param list any[]
---@return table<any, true>
function lists.set(list)
  local set = {}
  for _, item in ipairs(list) do
    set[item] = true
  end
  return set
end

return lists
