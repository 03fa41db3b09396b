-- Typed columns from JSON: objects on lines or in an array, a column's values, or what lies inside those.
local api = require "lutra.base.api"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local open_document = require "lutra.read.structured.document"
local schema = require "lutra.read.structured.schema"
local sources = require "lutra.read.source"

---@class lutra.JsonSpec
---@field [integer] lutra.SchemaEntry|string
---@field within? string # the key of the array that holds the elements
---@field keys? string # for `t:explode` on objects: a column for the members' keys
---@field units? table<string, lutra.Unit>

---@class lutra.Json
---@field package _wanted lutra.SchemaColumn[]
---@field package _keys table[] # as the core wants them
---@field package _within? string
---@field package _keys_column? string
local Json = {}
Json.__index = Json

---@param spec lutra.JsonSpec
---@return lutra.Json
local function new(spec)
  errors.expect_keys(spec, { "within", "keys", "units" }, "json")
  errors.expect(spec.within, "string|nil", "within")
  errors.expect(spec.keys, "string|nil", "the column for the keys")
  local columns, keys = schema.columns_of(spec), {}
  for index, column in ipairs(columns) do
    for _, path in ipairs(column.keys) do
      keys[#keys + 1] = { path = path, column = index }
    end
  end
  return setmetatable(
    { _wanted = columns, _keys = keys, _within = spec.within, _keys_column = spec.keys },
    Json
  )
end

---@param json lutra.Json
---@param encoding? string
---@return table # as the core wants it
local function described(json, encoding)
  return { encoding = encoding, columns = json._wanted, keys = json._keys }
end

-- After damage, reading may go on inside an inner array, whose end is then taken for that of the outer one.
local MOST_RESTARTS = 32

---@param scan fun(start: integer): lutra.ScannedPart
---@param document lutra.Document # of an array
---@param parts lutra.ScannedPart[] # which gains those of this array
local function scan_array(scan, document, parts)
  local part = scan(document.start)
  parts[#parts + 1] = part
  for restarts = 0, MOST_RESTARTS do
    local closed, last = part.tally.closed, part.tally.last
    if not closed then
      local is_last = last and last.start > (part.rows:tail(1):value "max(position(raw))" or -1)
      part.is_cut = last and is_last and last.flaw == "cut"
      local ends_well = last
        and is_last
        and not part.is_cut
        and document:finish_after(last.start, "]")
      document.is_cut = document.in_object and not ends_well and not part.is_cut
      return
    elseif document:finish(closed, true) then
      return
    end
    local byte, at = document:peek(closed)
    if byte == "[" and not document.in_object then -- another array follows
      part = scan(at + 1)
    else
      part = scan(closed)
    end
    if #part.rows == 0 or restarts == MOST_RESTARTS then
      return document:salvage(closed)
    end
    parts[#parts + 1] = part
  end
end

---@param json lutra.Json
---@param document lutra.Document
---@param name string # of the source
---@param parts lutra.ScannedPart[] # which gains those of this document
local function scan_document(json, document, name, parts)
  local function scan(start)
    local range = { start = start, stop = document.stop }
    local rows, tally = schema.scan(described(json, document.encoding), document.bytes, range, name)
    return { rows = rows, tally = tally }
  end
  if document.encoding == "array" then
    return scan_array(scan, document, parts)
  end
  local part = scan(document.start)
  local last = part.tally.last
  part.is_cut = last and last.flaw == "cut" and last.stop == document.stop
  parts[#parts + 1] = part
end

---@param document lutra.Document
---@param name string # of the source
---@param tally lutra.Tally # which gains what the document has besides its elements
local function add_outside(document, name, tally)
  local whole = sources.of_bytes(name, document.bytes)
  for _, member in ipairs(document.members) do
    local value = sources.narrowed(whole, { member })
    tally.members[#tally.members + 1] = { name = member.name, value = value }
  end
  tally.is_array = tally.is_array or document.encoding == "array"
  if document.broken then
    tally._broken = tally._broken or schema.row_at(document.bytes, document.broken)
  end
  if document.is_cut then
    local tail = { start = math.max(document.stop - 40, 0), stop = document.stop }
    tally.unclosed = schema.row_at(document.bytes, tail)
  end
end

---@param bytes lutra.Bytes
---@param ranges lutra.Range[]
---@param name string # of the source
---@return lutra.Table
---@return lutra.Tally
---@return lutra.Range? first_rejected
function Json:_scan(bytes, ranges, name)
  local parts, documents = {}, {}
  for index, range in ipairs(schema.at_least_one(ranges)) do
    documents[index] = open_document(bytes, range, self._within)
    scan_document(self, documents[index], name, parts)
  end
  local rows, tally, first = schema.joined(parts, bytes, self._wanted)
  tally.members, tally._ends_whole = {}, true
  for _, document in ipairs(documents) do
    add_outside(document, name, tally)
  end
  return rows, tally, first
end

---@param _ lutra.Table
---@param texts lutra.Column
---@return string[]
---@return lutra.Column[]
function Json:_apply(_, texts)
  return schema.apply(described(self), texts)
end

---@param _ lutra.Table
---@param texts lutra.Column
---@return lutra.Column[]? # as `t:explode` takes them
---@return string[]|string # the names of the fields, or the problem
function Json:_explode(_, texts)
  if self._within and texts:type() == "text" then
    local inner = new { { "inner", "written", key = self._within } }
    texts = core.read_structured(described(inner), texts)[1]
  end
  local found, problem = core.explode_json(texts)
  if not found then
    return nil, problem
  end
  local keys = table.remove(found)
  local names, columns = schema.apply(described(self), found[2])
  if self._keys_column then
    table.insert(names, 1, self._keys_column)
    table.insert(columns, 1, keys)
  end
  return lists.extend(found, columns), names
end

---How well the source's first elements fit, from 0 to 1: the share of their cells that have a value.
---@param source lutra.Source
---@return number
function Json:share(source)
  local rows, tally = schema.sample_of(source):match(self, { quiet = true })
  local filled = 0
  for _, column in ipairs(self._wanted) do
    filled = filled + rows:value(("count(`%s` ~= nil)"):format(column.name))
  end
  local elements = tally.used + tally.rejected
  if tally.cut then
    elements = elements - 1
  end
  return filled / math.max(elements * #self._wanted, 1)
end

api.publish(Json, "json:")

return new
