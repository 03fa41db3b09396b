-- Validating a table that users edit against its schema, which the manual calls a shape.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

---@class lutra.TableShape
---@field type? string # as a shape of that text would say; "table" if any of the next five is given
---@field fields? table<any, lutra.Shape> # by key
---@field required? any[] # keys
---@field list? lutra.Shape # of the entries from 1 on
---@field values? lutra.Shape # of the entries under any other key
---@field keys? lutra.Shape # of those keys
---@field one_of? any[]|fun(): any[]
---@field what? string # what to call the value, such as "phase"
---@field advice? string # to add, if it is not one of those
---@field check? fun(value: any): string? # says what else is wrong, or raises that

---Lua's types with "|" between them, among which may be "integer" and "pattern"; or a table.
---@alias lutra.Shape string|lutra.TableShape

local schema = {}

---@param place string
---@param key any
---@return string
local function place_of(place, key)
  if type(key) ~= "string" then
    return ("%s[%s]"):format(place, key)
  elseif not key:find "^[%a_][%w_]*$" then
    return ('%s["%s"]'):format(place, key)
  elseif place == "" then
    return key
  end
  return place .. "." .. key
end

---Lua reads a pattern only as far as the text lets it, so each part is tried by itself.
---@param text string
---@return boolean
local function is_pattern(text)
  local rest = text:gsub("%%b..", ""):gsub("%%[^f]", ""):gsub("%%f", ""):gsub("%[%^?.[^%]]*%]", "")
  return not rest:gsub("%b()", ""):find "[%%%[()]"
end

---@param text string
---@return string? problem
local function wrong_pattern(text)
  if not is_pattern(text) then
    return ("'%s' is not a Lua pattern; put %% before a bracket"):format(text)
  elseif text:gsub("%%.", "."):gsub("%b[]", "."):find "%w%-" then
    return ("in the Lua pattern '%s', - repeats what is before it; for a dash, write %%-"):format(
      text
    )
  end
end

---@param value any
---@param wanted string
---@return string? problem
local function wrong_type(value, wanted)
  for name in wanted:gmatch "[^|]+" do
    if name == "pattern" and type(value) == "string" then
      return wrong_pattern(value)
    elseif name == type(value) or name == math.type(value) then
      return nil
    end
  end
  local shown = "a table"
  if type(value) ~= "table" then
    shown = ("the %s '%s'"):format(type(value), value)
  end
  local article = wanted:find "^i" and "an" or "a"
  return ("it must be %s %s, not %s"):format(article, wanted:gsub("|", " or "), shown)
end

---@param key any
---@param shape lutra.TableShape
---@return string? # the field that a key which `values` would take is a slip for
local function slip_for(key, shape)
  if type(key) ~= "string" then
    return nil
  end
  for _, field in ipairs(lists.sorted_keys(shape.fields or {})) do
    if errors.edit_distance(key:sub(1, 100), field) <= 1 then
      return field
    end
  end
end

---@param value table
---@param key any
---@param shape lutra.TableShape
---@return lutra.Shape? # of the entry
---@return string? problem # if the table may have no such entry
local function shape_at(value, key, shape)
  local fields = shape.fields or {}
  if fields[key] then
    return fields[key]
  elseif shape.list and math.type(key) == "integer" and key >= 1 then
    if key > 1 and rawget(value, key - 1) == nil then
      return nil, ("entry %d follows a gap; add it with table.insert"):format(key)
    end
    return shape.list
  elseif shape.values and not slip_for(key, shape) then
    local problem = shape.keys and schema.validate(key, shape.keys)
    if problem then
      return nil, ("the key '%s': %s"):format(key, problem)
    end
    return shape.values
  elseif shape.list and not shape.fields then
    return nil, ("it is a list, and can have no key '%s'; add to it with table.insert"):format(key)
  end
  if math.type(key) == "integer" and #lists.sorted_keys(fields) > 0 then
    local names = table.concat(lists.sorted_keys(fields), ", ")
    return nil, "it is no list; add to one of its keys: " .. names
  end
  return nil, errors.unknown("key", key, lists.sorted_keys(fields), slip_for(key, shape))
end

---@param value table
---@return any[] # numbers first, so that the same mistake is named in every run
local function keys_in_order(value)
  local numbers = {}
  for key in next, value do
    if type(key) == "number" then
      table.insert(numbers, key)
    end
  end
  table.sort(numbers)
  return lists.extend(numbers, lists.sorted_keys(value))
end

---@param value table
---@param shape lutra.TableShape
---@param place string
---@return string? problem
---@return string? place
local function validate_inside(value, shape, place)
  for _, key in ipairs(keys_in_order(value)) do
    local inner, problem = shape_at(value, key, shape)
    if not inner then
      return problem, place
    end
    local inner_problem, inner_place = schema.validate(value[key], inner, place_of(place, key))
    if inner_problem then
      return inner_problem, inner_place
    end
  end
  for _, key in ipairs(shape.required or {}) do
    local is_missing = rawget(value, key) == nil
    if is_missing and type(key) == "number" then
      return ("it needs an entry %d"):format(key), place
    elseif is_missing then
      return ("it needs `%s`"):format(key), place
    end
  end
end

---@param check fun(value: any): string?
---@param value any
---@return string? problem # without the place in lutra's own files at which it was raised
local function failed_check(check, value)
  local ok, problem = pcall(check, value)
  if not ok then
    return (tostring(problem):gsub("^[^\n]-%.lua:%d+: ", ""))
  end
  return problem or nil
end

---@param value any
---@param shape lutra.Shape
---@param place? string # of the value in the whole
---@return string? problem # the first
---@return string? place # of the entry that has it, such as `statuses.command[2]`
function schema.validate(value, shape, place)
  place = place or ""
  if type(shape) == "string" then
    return wrong_type(value, shape), place
  end
  local has_entries = shape.fields or shape.list or shape.values
  local wanted = shape.type or (has_entries and "table")
  local problem = wanted and wrong_type(value, wanted)
  local choices = shape.one_of
  if type(choices) == "function" then
    choices = choices()
  end
  if problem then
    return problem, place
  elseif choices and not lists.has(choices, value) then
    local unknown = errors.unknown(shape.what or "value", value, choices)
    if shape.advice then
      unknown = ("%s (%s)"):format(unknown, shape.advice)
    end
    return unknown, place
  elseif has_entries and type(value) == "table" then
    local inner, inner_place = validate_inside(value, shape, place)
    if inner then
      return inner, inner_place
    end
  end
  return shape.check and failed_check(shape.check, value), place
end

return schema
