-- The fields of any event, each with a type, from the text of its payload.
local lutra = require "lutra"

local fields = {}

local TRACEPOINTS = lutra.editable("formats/common/tracepoints", {
  keys = "string",
  values = {
    required = { 1 },
    list = "string",
    check = function(templates)
      for _, template in ipairs(templates) do
        lutra.rule(template)
      end
    end,
  },
})

-- Their payload is a program's own text, whatever it looks like.
local FREE_TEXT =
  { print = true, tracing_mark_write = true, bprint = true, bputs = true, ["0"] = true }

local IN_BRACES =
  lutra.fields { separator = ", ", sign = " = ", quote = '"', brackets = true, octal = true }
local WITH_BLANKS = lutra.fields {}

local MOST_KEYS = 60

---@param key string
---@return string # a name for its column; `raw` is every row's own
function fields.column_name(key)
  if key == "raw" then
    return "field_raw"
  end
  return (key:gsub("`", "'"))
end

---@param payloads lutra.Table
---@return lutra.Fields
local function syntax_of(payloads)
  local first = payloads:value "first(payload)"
  if first:find "^{" or first:find "^[%w_]+ = " then
    return IN_BRACES
  end
  return WITH_BLANKS
end

---@param keys string[]
---@param type string
---@return lutra.FieldsEntry[] # for the columns f1, f2 and so on
local function entries_of(keys, type)
  local entries = {}
  for index, key in ipairs(keys) do
    entries[index] = { "f" .. index, type, key = key }
  end
  return entries
end

---A payload's signature is its text without the values of the first event's keys. Few signatures differ, so they are
---a cheap place to look for further keys.
---@param payloads lutra.Table
---@param syntax lutra.Fields
---@return string[] keys
---@return boolean # whether every payload has each of them once, and nothing else
local function keys_of(payloads, syntax)
  local _, first_keys = syntax:split(payloads:value "first(payload)")
  local entries = entries_of(table.move(first_keys, 1, MOST_KEYS, 1, {}), "text")
  table.insert(entries, { "signature", "masked" })
  local signatures = payloads:match("payload", syntax:pick(entries)):where "signature"
  local keys, is_known, is_regular = {}, {}, true
  for _, signature in signatures:group("signature"):rows() do
    local _, own = syntax:split(signature)
    for _, key in ipairs(own) do
      if not is_known[key] and #keys < MOST_KEYS then
        table.insert(keys, key)
        is_known[key] = true
      end
    end
    local starts_with_key = #own > 0 and signature:gsub("^{ *", ""):find(own[1], 1, true) == 1
    is_regular = is_regular and starts_with_key and #own == #keys and #own == #first_keys
  end
  return keys, is_regular
end

---@param value string
---@return string # without a comma or an arrow that stands between it and the next key
local function trimmed(value)
  return (value:gsub("%s+==>$", ""):gsub(",%s*$", ""))
end

local NUMBER_TYPES = { "int", "uint", "float" }

---@param texts lutra.Table # `value`, as text
---@return lutra.Table # `value`, as numbers if all of them are; a unit such as [ns] may follow each
local function as_numbers(texts)
  local count = texts:value "count(value)"
  if texts:value "count(match(value, '^[%d.-]'))" < count then
    return texts
  end
  local pairs_of = texts:select "pair = 'value=' .. gsub(value, ' %[%a+%]$', '')"
  local has_points = texts:value "count(contains(value, '.'))" > 0
  for _, type in ipairs(NUMBER_TYPES) do
    local read = pairs_of:match("pair", WITH_BLANKS:pick { { "value", type } }):select "value"
    if read:value "count(value)" == count and (type ~= "float" or has_points) then
      return read
    end
  end
  return texts
end

---@param payloads lutra.Table
---@param syntax lutra.Fields
---@param key string
---@return lutra.Table # its `value`, as text
local function texts_of(payloads, syntax, key)
  local values = payloads:match("payload", syntax:pick { { "value", key = key } }):select "value"
  if syntax == WITH_BLANKS then
    return values:map("value", "value:text", trimmed)
  end
  return values
end

---@param payloads lutra.Table
---@return lutra.Table
---@return boolean is_whole
local function by_keys(payloads)
  local syntax = syntax_of(payloads)
  local keys, is_regular = keys_of(payloads, syntax)
  local texts = payloads:match("payload", syntax:pick(entries_of(keys, "text")))
  local numbers = payloads:match("payload", syntax:pick(entries_of(keys, "int")))
  local rows = payloads:select {}
  for index, key in ipairs(keys) do
    local count = ("count(f%d)"):format(index)
    local values
    if key:find "comm$" or key:find "name$" then -- a name may be all digits
      values = texts_of(payloads, syntax, key)
    elseif numbers:value(count) < texts:value(count) then
      values = as_numbers(texts_of(payloads, syntax, key))
    else
      values = numbers:select("value = f" .. index)
    end
    rows = rows:beside(values:select { [fields.column_name(key)] = "value" })
  end
  return rows, is_regular
end

---@param payloads lutra.Table
---@param templates string[]
---@return lutra.Table? # nil if they fit few of the payloads
---@return boolean? is_whole
local function by_rule(payloads, templates)
  local alternatives = {}
  for index, template in ipairs(templates) do
    alternatives[index] = { tostring(index), template }
  end
  local rows = payloads:match("payload", lutra.rule(alternatives))
  local count = rows:value "count(rule)"
  if 2 * count > #rows then
    return rows:drop("payload", "rule"), count == #rows
  end
end

---@param events lutra.Table # of one name, with `payload`
---@param name? string
---@return lutra.Table # a row for each, with only its fields
---@return boolean # whether those hold all that the payloads do
function fields.in_text(events, name)
  local payloads = events:select("payload"):drop "raw"
  if FREE_TEXT[name] or payloads:value "count(payload)" == 0 then
    return payloads:select {}, false
  end
  if TRACEPOINTS[name] then
    local rows, is_whole = by_rule(payloads, TRACEPOINTS[name])
    if rows then
      return rows, is_whole == true
    end
  end
  return by_keys(payloads)
end

---The same, from the format itself if it can give them.
---@param trace lutra.Trace
---@param events lutra.Table
---@param name string
---@return lutra.Table
---@return boolean
function fields.of(trace, events, name)
  local typed, are_all = trace:fields_of(events)
  if typed then
    return typed, are_all == true
  end
  return fields.in_text(events, name)
end

local MEMBER = lutra.json { keys = "key" }

---@param values lutra.Table # one member of some objects, read as `text`, `int` and `float`
---@return string # the narrowest of those that holds them all
local function narrowest_type(values)
  if values:value "count(int) == count(text)" then
    return "int"
  elseif values:value "count(float) == count(text)" then
    return "float"
  end
  return "text"
end

---@param events lutra.Table # with JSON objects in `args`
---@return lutra.Table # a row for each, with a column for each member: of numbers, if all its values are
---@return boolean # whether those hold all the members
function fields.of_json(events)
  local objects = events:select "args"
  local keys = objects:explode("args", MEMBER):where("key ~= ''"):group("key"):values "key"
  local rows = objects:select {}
  for index = 1, math.min(#keys, MOST_KEYS) do
    local key = keys[index]
    local read = objects:match(
      "args",
      lutra.json {
        { "text", key = key },
        { "int", "int", key = key },
        { "float", "float", key = key },
      }
    )
    rows = rows:beside(read:select { [fields.column_name(key)] = narrowest_type(read) })
  end
  return rows:drop "raw", #keys <= MOST_KEYS
end

return fields
