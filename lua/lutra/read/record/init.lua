-- A record says how binary data is cut into records, and names the fields to take from each.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local fields = require "lutra.read.record.field"
local framing_of = require "lutra.read.record.framing"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

---@class lutra.RecordSpec
---@field [integer] lutra.RecordField
---@field size? integer|string # in bytes; or the field that gives it, and what to add, as in "len + 3"
---@field magic? { [1]: string, at?: integer, mask?: string } # bytes that every record holds
---@field endian? "little"|"big" # little unless given
---@field by? string # the field that says which case a record is
---@field cases? table<integer, { [integer]: lutra.RecordField, size?: integer, followed_by?: string }>

---@class lutra.RecordCase
---@field key integer
---@field fields lutra.PlacedField[]

---@class lutra.Record
---@field package _head lutra.PlacedField[] # the fields that every record has
---@field package _by? string
---@field package _cases lutra.RecordCase[] # those that have fields, by key
---@field package _names string[]
---@field package _framing? table
local Record = {}
Record.__index = Record

---Each case is read for its own rows alone.
---@param record lutra.Record
---@param rows lutra.Table # with the fields of the head
---@return lutra.Table
local function with_cases(record, rows)
  local keys = lists.map(record._cases, function(case)
    return case.key
  end)
  local has_case = ("_key in {%s}"):format(table.concat(keys, ", "))
  rows = rows:with { _key = record._by }
  local cased = rows:where(has_case):with "_row = row()"
  local parts = lists.map(record._cases, function(case)
    local names = lists.map(case.fields, function(field)
      return field.given[1]
    end)
    return fields
      .read(case.fields, cased:where("_key == $key", case))
      :select(lists.extend(names, { "_row" }))
  end)
  return rows:beside(parts[1]:concat(table.unpack(parts, 2)):sort "_row", has_case)
end

---@param spans lutra.Column
---@return string[]
---@return lutra.Column[]
function Record:_read(spans)
  local rows = fields.read(self._head, tables.new(#spans, { "_bytes" }, { spans }))
  if #self._cases > 0 then
    rows = with_cases(self, rows)
  end
  return self._names,
    lists.map(self._names, function(name)
      return tables.column(rows, name)
    end)
end

---@param bytes lutra.Bytes
---@param ranges lutra.Range[]
---@param name string # of the source
---@return lutra.Table
---@return lutra.Tally
function Record:_scan(bytes, ranges, name)
  local framing = self._framing
    or errors.misuse "a record with no `size` reads a column, not a source"
  local spans, gaps, sizes = core.frame(framing, bytes, ranges)
  if not spans then
    errors.fail(("%s: %s"):format(name, gaps))
  end
  local names, columns = self:_read(spans)
  local skipped = tables.new(#gaps, { "bytes" }, { sizes:with_unit "bytes" }, gaps)
  return tables.new(#spans, names, columns, spans),
    { used = #spans, ignored = 0, rejected = 0, skipped = skipped }
end

---@param _ lutra.Table
---@param spans lutra.Column
---@return string[]
---@return lutra.Column[]
function Record:_apply(_, spans)
  if spans:type() ~= "text" then
    errors.misuse "a record reads bytes that lie in the input, such as raw"
  end
  return self:_read(spans)
end

---@param _ lutra.Table
---@param arrays lutra.Column
---@return lutra.Column[]? # each record's row and bytes; each row's count and damage; then the fields
---@return string[]|string # the names of the fields, or why there are none
function Record:_explode(_, arrays)
  local framing = self._framing or {}
  if not framing.size or framing.magic ~= "" or #framing.attachments > 0 then
    errors.misuse "to explode, a record needs a number as its `size`, and no magic or `followed_by`"
  end
  local columns, problem = core.explode_records(framing.size, arrays)
  if not columns then
    return nil, problem --[[@as string]]
  elseif arrays:type() == "null" then
    return lists.extend(
      columns,
      lists.map(self._names, function()
        return columns[2]
      end)
    ),
      self._names
  end
  local names, values = self:_read(columns[2])
  return lists.extend(columns, values), names
end

---@param given lutra.RecordField[]
---@param head lutra.PlacedField[] # which come before them
---@param endian? string
---@return lutra.PlacedField[]
local function placed(given, head, endian)
  local earlier = lists.extend({}, head)
  return lists.map(given, function(field)
    earlier[#earlier + 1] = fields.placed(field, earlier, endian)
    return earlier[#earlier]
  end)
end

---@param spec lutra.RecordSpec
---@param head lutra.PlacedField[]
---@return lutra.RecordCase[]
local function cases_of(spec, head)
  local cases, what = {}, "with `by` and only then, a record's `cases`"
  if spec.by then
    errors.expect(spec.cases, "table", what)
    fields.named(head, spec.by)
  else
    errors.expect(spec.cases, "nil", what)
  end
  for key, case in pairs(spec.cases or {}) do
    fields.whole(key, math.mininteger, math.maxinteger, "the key of a case")
    errors.expect_keys(case, { "size", "followed_by" }, "the case " .. key)
    if #case > 0 then
      table.insert(cases, { key = key, fields = placed(case, head, spec.endian) })
    end
  end
  table.sort(cases, function(a, b)
    return a.key < b.key
  end)
  return cases
end

---Cases may share a field's name, and so its column.
---@param head lutra.PlacedField[]
---@param cases lutra.RecordCase[]
---@return string[]
local function names_of(head, cases)
  local names = lists.map(head, function(field)
    return field.given[1]
  end)
  local of_head = lists.set(names)
  for _, case in ipairs(cases) do
    for _, field in ipairs(case.fields) do
      local name = field.given[1]
      if of_head[name] then
        errors.misuse("the case %d cannot have a field '%s': every record has one", case.key, name)
      elseif not lists.has(names, name) then
        table.insert(names, name)
      end
    end
  end
  return names
end

---@param spec lutra.RecordSpec
---@return lutra.Record
return function(spec)
  errors.expect_keys(spec, { "size", "magic", "endian", "by", "cases" }, "a record")
  fields.check_endian(spec.endian)
  local head = placed(spec, {}, spec.endian)
  local cases = cases_of(spec, head)
  return setmetatable({
    _head = head,
    _by = spec.by,
    _cases = cases,
    _names = names_of(head, cases),
    _framing = framing_of(spec, head),
  }, Record)
end
