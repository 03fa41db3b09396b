-- What `lutra.json` and `lutra.csv` share: their columns, and scanning with them.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

local schema = {}

---A column's name, then its type, which is "name" unless given.
---@class lutra.SchemaEntry
---@field [1] string
---@field [2]? string
---@field key? string|string[] # the column's name unless given; of several, the last in the text counts
---@field required? boolean # an element that lacks it is ignored

---@class lutra.SchemaColumn
---@field name string
---@field type string
---@field keys string[]
---@field kind string # see ValueKind in include/lutra/structured.h
---@field scale? integer
---@field unit? lutra.Unit
---@field required? boolean

---See Damage in include/lutra/structured.h.
---@alias lutra.Damage { start: integer, stop: integer, flaw: string, flawed: integer, column: integer }

---@class lutra.ElementTally
---@field used integer
---@field ignored integer
---@field rejected integer
---@field first? lutra.Damage
---@field last? lutra.Damage
---@field closed? integer # the offset after an array's closing bracket

local TYPES = {
  name = { kind = "name" },
  text = { kind = "text" },
  written = { kind = "written" },
  id = { kind = "id" },
  int = { kind = "int" },
  uint = { kind = "uint" },
  float = { kind = "float" },
  bool = { kind = "bool" },
  bytes = { kind = "int", unit = "bytes" },
  ticks = { kind = "int", unit = "ticks" },
  seconds = { kind = "decimal", scale = 9, unit = "instant" },
  ms = { kind = "decimal", scale = 6, unit = "instant" },
  us = { kind = "decimal", scale = 3, unit = "instant" },
  ns = { kind = "decimal", scale = 0, unit = "instant" },
  iso8601 = { kind = "iso8601", unit = "instant" },
}

local MOST_KEYS = 64

---@param given lutra.SchemaEntry|string
---@param units table<string, lutra.Unit>
---@return lutra.SchemaColumn
local function column_of(given, units)
  local entry = lists.of(given)
  errors.expect_keys(entry, { "key", "required" }, "a column")
  errors.expect(entry[1], "string", "a column's name")
  local name, type = entry[1], entry[2] or "name"
  if not TYPES[type] then
    errors.misuse("%s", errors.unknown("column type", tostring(type), lists.sorted_keys(TYPES)))
  elseif name == "raw" then
    errors.misuse "a column cannot be called 'raw': that holds the whole element"
  end
  local keys = lists.of(entry.key or name)
  for _, key in ipairs(keys) do
    errors.expect(key, "string", "a key")
  end
  local column = { name = name, type = type, keys = keys, required = entry.required }
  column.unit = units[name]
  if not column.unit and name == "dur" and TYPES[type].kind == "decimal" then
    column.unit = "duration"
  end
  return lists.copy(TYPES[type], column)
end

---@param spec { [integer]: lutra.SchemaEntry|string, units?: table<string, lutra.Unit> }
---@return lutra.SchemaColumn[]
function schema.columns_of(spec)
  errors.expect(spec.units, "table|nil", "the units")
  local columns, named, key_count = {}, {}, 0
  for index, given in ipairs(spec) do
    local column = column_of(given, spec.units or {})
    if named[column.name] then
      errors.misuse("the column '%s' comes twice", column.name)
    end
    columns[index], named[column.name], key_count = column, true, key_count + #column.keys
  end
  for name in pairs(spec.units or {}) do
    if not named[name] then
      errors.misuse("%s", errors.unknown("column", tostring(name), lists.sorted_keys(named)))
    end
  end
  if math.max(key_count, #columns) > MOST_KEYS then
    errors.misuse("JSON and CSV are read with at most %d keys", MOST_KEYS)
  end
  return columns
end

---@param columns lutra.SchemaColumn[]
---@param read lutra.Column[] # the core's, one for each
---@return string[] names
---@return lutra.Column[]
function schema.named(columns, read)
  local names, with_units = {}, {}
  for index, column in ipairs(columns) do
    local values = read[index]
    if column.kind == "bool" then
      values = tables.evaluate(tables.new(#values, { "number" }, { values }), "number > 0")
    end
    names[index], with_units[index] = column.name, values:with_unit(column.unit)
  end
  return names, with_units
end

local TEXTUAL = lists.set { "text", "symbol", "null" }

---@param described table # as the core wants it
---@param texts lutra.Column
---@return string[] names
---@return lutra.Column[]
function schema.apply(described, texts)
  if not TEXTUAL[texts:type()] then
    errors.misuse("JSON and CSV are read from text, not %s", texts:type())
  end
  return schema.named(described.columns, core.read_structured(described, texts))
end

---@param described table # as the core wants it
---@param bytes lutra.Bytes
---@param range lutra.Range
---@param name string # of the source
---@return lutra.Table
---@return lutra.ElementTally
function schema.scan(described, bytes, range, name)
  local read, tally = core.scan_structured(described, bytes, range.start, range.stop)
  if not read then
    errors.fail(("%s %s"):format(name, tally))
  end
  local names, columns = schema.named(described.columns, read)
  return tables.new(tally.used, names, columns, read[#read]), tally
end

---@param bytes lutra.Bytes
---@param range lutra.Range
---@return lutra.Table # one row, with `raw`
function schema.row_at(bytes, range)
  return tables.new(1, { "raw" }, { bytes:span(range.start, range.stop) })
end

local FLAWS = {
  cut = "it does not end",
  depth = "it is nested more than 1000 deep",
  length = "it is 16 MiB or longer",
  cells = "it has more or fewer cells than the header",
}

---@param damage lutra.Damage
---@param columns lutra.SchemaColumn[]
---@return string
local function cause_of(damage, columns)
  if damage.flaw == "value" then
    local column = columns[damage.column]
    return ("its '%s' is not of the type %s"):format(
      table.concat(column.keys, "' or '"),
      column.type
    )
  end
  return FLAWS[damage.flaw]
    or ("it is malformed at its byte %d"):format(damage.flawed - damage.start + 1)
end

---An empty source is scanned too, since that gives its table the columns.
---@param ranges lutra.Range[]
---@return lutra.Range[]
function schema.at_least_one(ranges)
  if #ranges == 0 then
    return { { start = 0, stop = 0 } }
  end
  return ranges
end

---One range of a source, as it was scanned.
---@class lutra.ScannedPart
---@field rows lutra.Table
---@field tally lutra.ElementTally
---@field is_cut? boolean # the text ends inside the last element that was rejected

---Puts the parts together.
---@param parts lutra.ScannedPart[] # at least one
---@param bytes lutra.Bytes
---@param columns lutra.SchemaColumn[]
---@return lutra.Table
---@return lutra.Tally
---@return lutra.Range? first_rejected
function schema.joined(parts, bytes, columns)
  local tally = { used = 0, ignored = 0, rejected = 0, explained = 0 }
  local first
  for index, part in ipairs(parts) do
    local own, rejected = part.tally, part.tally.rejected
    if index == #parts and part.is_cut then
      tally.cut, rejected = schema.row_at(bytes, own.last), rejected - 1
    end
    tally.used, tally.ignored = tally.used + own.used, tally.ignored + own.ignored
    tally.rejected = tally.rejected + rejected
    if rejected > 0 then
      first = first or own.first
    end
  end
  tally._cause = first and cause_of(first, columns)
  local all = lists.map(parts, function(part)
    return part.rows
  end)
  return all[1]:concat(table.unpack(all, 2)), tally, first
end

local SAMPLE_BYTES = 1 << 16

---@param source lutra.Source
---@return lutra.Source # its first lines
function schema.sample_of(source)
  if type(source) ~= "table" or not rawget(source, "_ranges") then
    errors.misuse("share needs a source, not a %s", type(source))
  end
  local head = source:sub(1, 16 * SAMPLE_BYTES)
  return head:sub(1, head:find("\n", SAMPLE_BYTES))
end

return schema
