-- A table as a Parquet file. The core writes the column chunks, and this describes them in the footer. The numbers
-- of fields and enumerations are those of parquet.thrift.
local cells = require "lutra.write.cells"
local cjson = require "cjson"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"
local thrift = require "lutra.write.thrift"

local i32, i64, binary, list, struct =
  thrift.i32, thrift.i64, thrift.binary, thrift.list, thrift.struct

local MAGIC, GROUP_ROWS = "PAR1", 1 << 17
local OPTIONAL, ZSTD = 1, 6
local PLAIN, RUNS, INDICES = 0, 3, 8

local TEXT = { type = 6, converted = i32(0), logical = struct { struct {} } }

-- stylua: ignore
local TYPES = {
  bool   = { type = 0 },
  null   = { type = 2 },
  int    = { type = 2, has_range = true },
  uint   = { type = 2, has_range = true, converted = i32(14),
             logical = struct { [10] = struct { thrift.i8(64), thrift.FALSE } } },
  float  = { type = 5 },
  symbol = TEXT,
  text   = TEXT,
}

---@param name string
---@return string # valid UTF-8
local function valid(name)
  if utf8.len(name) then
    return name
  end
  return cjson.decode(cells.format(name, "json"))
end

---@param columns lutra.ColumnInfo[]
---@return lutra.Thrift
local function schema_of(columns)
  local elements = { struct { [4] = binary "schema", [5] = i32(#columns) } }
  for index, column in ipairs(columns) do
    local kind = TYPES[column.type]
    elements[index + 1] = struct {
      [1] = i32(kind.type),
      [3] = i32(OPTIONAL),
      [4] = binary(valid(column.name)),
      [6] = kind.converted,
      [10] = kind.logical,
    }
  end
  return list(elements)
end

---@param column lutra.ColumnInfo
---@param chunk lutra.Chunk
---@param offset integer # in the file
---@return lutra.Thrift
local function described(column, chunk, offset)
  local kind, encodings, dictionary_offset = TYPES[column.type], { i32(PLAIN), i32(RUNS) }, nil
  if chunk.dictionary_end > 0 then
    table.insert(encodings, i32(INDICES))
    dictionary_offset = i64(offset)
  end
  local statistics = { [3] = i64(chunk.nulls) }
  if kind.has_range and chunk.nulls < chunk.rows then
    statistics[5], statistics[6] =
      binary(("<i8"):pack(chunk.greatest)), binary(("<i8"):pack(chunk.least))
  end
  local metadata = struct {
    [1] = i32(kind.type),
    [2] = list(encodings),
    [3] = list { binary(valid(column.name)) },
    [4] = i32(ZSTD),
    [5] = i64(chunk.rows),
    [6] = i64(chunk.plain_size),
    [7] = i64(chunk.size),
    [9] = i64(offset + chunk.dictionary_end),
    [11] = dictionary_offset,
    [12] = struct(statistics),
  }
  return struct { [2] = i64(0), [3] = metadata }
end

---@param columns lutra.ColumnInfo[]
---@param chunks lutra.Chunk[] # in the file's order
---@return lutra.Thrift
local function row_groups(columns, chunks)
  local groups, offset = {}, #MAGIC
  for first = 1, #chunks, #columns do
    local own, plain_size = {}, 0
    for index, column in ipairs(columns) do
      local chunk = chunks[first + index - 1]
      own[index] = described(column, chunk, offset)
      offset, plain_size = offset + chunk.size, plain_size + chunk.plain_size
    end
    groups[#groups + 1] = struct { list(own), i64(plain_size), i64(chunks[first].rows) }
  end
  return list(groups)
end

---@param columns lutra.ColumnInfo[]
---@return lutra.Thrift # the key lutra.units, with a JSON object of each unit by its column
local function units_of(columns)
  local members = lists.map(columns, function(column)
    return column.unit and ('%s:"%s"'):format(cells.format(column.name, "json"), column.unit)
  end)
  return list { struct { binary "lutra.units", binary("{" .. table.concat(members, ",") .. "}") } }
end

---A few row groups for each core are encoded at a time, so that only those are ever in memory.
---@param file file*
---@param rows lutra.Table
---@return lutra.Chunk[]
local function write_chunks(file, rows)
  local chunks, step = {}, 2 * core.jobs() * GROUP_ROWS
  for done = 0, #rows - 1, step do
    local part = rows:tail(#rows - done):head(step)
    local columns = lists.map(part:columns(), function(column)
      return tables.column(part, column.name)
    end)
    local written, cause = core.write_row_groups(file, columns, #part, GROUP_ROWS)
    files.check(file, written, cause)
    lists.extend(chunks, assert(written))
  end
  return chunks
end

---@param file file*
---@param rows lutra.Table
return function(file, rows)
  local columns = rows:columns()
  if core.terminal_size(file) then
    errors.fail("Parquet is not text; write it to a file with -o", 2)
  elseif #columns == 0 then
    errors.fail "a Parquet file must have a column, and this table has none"
  end
  files.check(file, file:write(MAGIC))
  local chunks = write_chunks(file, rows)
  local orders = lists.map(columns, function()
    return struct { struct {} }
  end)
  local footer = struct {
    i32(1),
    schema_of(columns),
    i64(#rows),
    row_groups(columns, chunks),
    units_of(columns),
    binary("lutra version " .. core.version),
    list(orders),
  }
  files.check(file, file:write(footer.bytes, ("<I4"):pack(#footer.bytes), MAGIC))
end
