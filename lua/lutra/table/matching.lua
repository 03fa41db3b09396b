-- Reading more out of a column's text or bytes: further columns, or rows that lie inside each row.
local errors = require "lutra.base.errors"
local operators = require "lutra.table.expression.operators"

---@class lutra.Table
local Table = require "lutra.table.class"

-- The columns in which a rule and a protobuf say how the reading went.
local OUTCOMES = { rule = true, damaged = true }

---@param old lutra.Column
---@param new lutra.Column
---@param is_read_again boolean # from the same line, so that rows which do not match are of no interest
---@return boolean # whether the old one has a value that the new one has not
local function loses_values(old, new, is_read_again)
  local both = Table._new(#old, { "old", "new" }, { old:with_unit(nil), new:with_unit(nil) })
  local present = both:where "old ~= nil"
  if is_read_again then
    present = present:where "new ~= nil"
  end
  if operators.common_type(old:type(), new:type()) then
    return #present:where "old ~= new" > 0
  end
  return #present > 0
end

local OVERWRITES = "match overwrites the column '%s'; to keep that, give it { prefix = \"new_\" }, "
  .. "and if you mean to, { replace = true }"

---Adds the fields of a rule, read from a text column. Every row stays; where nothing matches, the
---fields are null. A field that overwrites a column's values gets a warning, unless that is asked for.
---@param text string # a column, or an expression
---@param rule lutra.Matchable|lutra.Fields|lutra.Steps
---@param options? { prefix?: string, replace?: boolean } # the prefix goes before each field's name
---@return lutra.Table
function Table:match(text, rule, options)
  if type(rule) ~= "table" or not rawget(getmetatable(rule) or {}, "_apply") then
    errors.misuse "match needs a column and a rule: see lutra.rule"
  end
  options = options or {}
  errors.expect_keys(options, { "prefix", "replace" }, "match")
  errors.expect(options.prefix, "string|nil", "the prefix")
  local fields, columns = rule:_apply(self, self:_evaluate(text))
  local names = {}
  for index, field in ipairs(fields) do
    names[index] = (options.prefix or "") .. field
    -- A text may give way to a part of it.
    local is_asked = options.replace or OUTCOMES[field] or field == text
    local old = not is_asked and self:has(names[index]) and self:_column(names[index])
    if old and loses_values(old, columns[index], text == "raw") then
      errors.caution(OVERWRITES, names[index])
    end
  end
  return self:_extended(names, columns)
end

---A row for each record or repeated value that lies in a column's bytes. It has its fields, and the other
---columns of the row that it lies in; `raw` is its own bytes.
---@param bytes string # a column, or an expression
---@param layout lutra.Record|lutra.Pages|lutra.Protobuf|lutra.Json|lutra.Split
---@return lutra.Table
---@return lutra.Table # this table, with how many `items` each row gave, and whether it is `damaged`
function Table:explode(bytes, layout)
  if type(layout) ~= "table" or not rawget(getmetatable(layout) or {}, "_explode") then
    errors.misuse "explode needs a column, and lutra.record, lutra.pages, lutra.protobuf, lutra.json or lutra.split"
  end
  local column = self:_evaluate(bytes)
  if column:type() ~= "text" and column:type() ~= "null" then
    errors.misuse "explode reads bytes that lie in the input, such as raw"
  end
  local columns, names = layout:_explode(self, column)
  if not columns then
    errors.fail("the trace " .. names)
  end
  ---@cast columns lutra.Column[]
  ---@cast names string[]
  local parents, spans, counts, is_damaged = table.unpack(columns, 1, 4)
  local items = self:_take(parents):_extended(names, { table.unpack(columns, 5) })
  items._columns.raw = spans
  return items, self:_extended({ "items", "damaged" }, { counts, is_damaged })
end
