-- Fields say how key-value pairs are written, and which to take, in whatever order they come.
local api = require "lutra.base.api"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

---A column's name, then its type: "name" (unquoted text, the default), "text" (as it is written),
---"id", "int", "uint", "float", "bytes" or "masked".
---@class lutra.FieldsEntry
---@field [1] string
---@field [2]? string
---@field key? string|string[] # the column's name unless given; of several, the last in the text counts

---@class lutra.FieldsSpec
---@field [integer] lutra.FieldsEntry|string
---@field separator? string # between pairs; " " unless given
---@field sign? string # between a key and its value; "=" unless given
---@field quote? string # around text, in which a backslash escapes as in C
---@field brackets? boolean # values may hold (), [] and {}, and the whole may be inside a pair
---@field octal? boolean # a leading 0 means base 8
---@field last? string # a key whose value is all the rest

---@class lutra.Fields
---@field _syntax table # as the core wants it
---@field package _names string[]
---@field package _columns table[]
---@field package _wanted table[]
local Fields = {}
Fields.__index = Fields

local TYPES = {
  name = { type = "symbol" },
  text = { type = "text" },
  id = { type = "int", narrow = true },
  int = { type = "int" },
  uint = { type = "uint" },
  float = { type = "float" },
  bytes = { type = "int", unit = "bytes" },
  masked = { type = "symbol", masked = true },
}

local SYNTAX = { "separator", "sign", "quote", "brackets", "octal", "last" }
local TYPE_IN_SYNTAX = { brackets = "boolean|nil", octal = "boolean|nil" }

---@param spec lutra.FieldsSpec
---@return lutra.Fields
local function new(spec)
  errors.expect_keys(spec, SYNTAX, "fields")
  local syntax = { separator = " ", sign = "=" }
  for _, key in ipairs(SYNTAX) do
    errors.expect(spec[key], TYPE_IN_SYNTAX[key] or "string|nil", key)
    syntax[key] = spec[key] or syntax[key]
  end
  if syntax.separator == "" or syntax.sign == "" or #(syntax.quote or "") > 1 then
    errors.misuse "the separator and sign cannot be empty, and a quote is one character"
  end
  local names, columns, wanted, masked_count = {}, {}, {}, 0
  for index, given in ipairs(spec) do
    local entry = lists.of(given)
    errors.expect_keys(entry, { "key" }, "a field")
    names[index] = entry[1]
    columns[index] = TYPES[entry[2] or "name"]
      or errors.misuse("%s", errors.unknown("field type", entry[2], lists.sorted_keys(TYPES)))
    local is_masked = columns[index].masked
    if is_masked then
      masked_count = masked_count + 1
    end
    for _, key in ipairs(lists.of(entry.key or entry[1] or false)) do
      errors.expect(key, "string", "a key")
      if not is_masked then
        table.insert(wanted, { key = key, column = index })
      end
    end
  end
  if #wanted > 64 or masked_count > 1 then
    errors.misuse "fields take at most 64 keys, and one masked column"
  end
  return setmetatable(
    { _syntax = syntax, _names = names, _columns = columns, _wanted = wanted },
    Fields
  )
end

---Other fields, written in the same way.
---@param entries (lutra.FieldsEntry|string)[]
---@return lutra.Fields
function Fields:pick(entries)
  errors.expect(entries, "table", "the fields to pick")
  local spec = lists.extend({}, entries)
  for key, value in pairs(self._syntax) do
    spec[key] = value
  end
  return new(spec)
end

---Each key of one text with its value as it is written, and the keys in order.
---@param text string
---@return table<string, string>
---@return string[]
function Fields:split(text)
  errors.expect(text, "string", "the text")
  local flat, values, keys = core.split_pairs(self._syntax, text), {}, {}
  for index = 1, #flat, 2 do
    values[flat[index]], keys[#keys + 1] = flat[index + 1], flat[index]
  end
  return values, keys
end

---@param _ lutra.Table
---@param texts lutra.Column
---@return string[]
---@return lutra.Column[]
function Fields:_apply(_, texts)
  if not lists.set({ "text", "symbol", "null" })[texts:type()] then
    errors.misuse("fields are read from text, not %s", texts:type())
  end
  return self._names,
    lists.map(
      core.read_fields(self._syntax, self._columns, self._wanted, texts),
      function(column, index)
        return column:with_unit(self._columns[index].unit)
      end
    )
end

api.publish(Fields, "fields:")

return new
