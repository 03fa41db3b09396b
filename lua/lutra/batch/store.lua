-- Tables in a batch's own files, with every byte, type and unit. These are a cache: a name depends on
-- lutra's version, so no other version reads them.
local Table = require "lutra.table"
local core = require "lutra.core"
local files = require "lutra.files"
local new_builder = require "lutra.table.builder"

local store = {}

local FORMS =
  { bool = "B", int = "<j", uint = "<j", float = "<n", symbol = "<s4", text = "<s4", null = "B" }
local HASH_BYTES = 32 -- at the end, of all that is before

---@param rows lutra.Table
---@param column lutra.ColumnInfo
---@return string
local function packed(rows, column)
  local form, cells = FORMS[column.type], {}
  for row, value in rows:rows(column.name) do
    if column.type == "bool" and value ~= nil then
      value = value and 1 or 0
    end
    cells[row] = value == nil and "\0" or "\1" .. string.pack(form, value)
  end
  return string.pack("<s4s1s1", column.name, column.type, column.unit or "") .. table.concat(cells)
end

---@param path string
---@param tables lutra.Table[]
function store.write(path, tables)
  local pieces = { string.pack("<j", #tables) }
  for _, rows in ipairs(tables) do
    pieces[#pieces + 1] = string.pack("<jj", #rows, #rows:columns())
    for _, column in ipairs(rows:columns()) do
      pieces[#pieces + 1] = packed(rows, column)
    end
  end
  local bytes = table.concat(pieces)
  files.save(path, bytes .. core.hash(bytes))
end

---@param bytes string
---@param at integer
---@param count integer
---@return string name
---@return lutra.Column
---@return integer at
local function read_column(bytes, at, count)
  local name, kind, unit, value
  name, kind, unit, at = string.unpack("<s4s1s1", bytes, at)
  local form, cells =
    FORMS[kind], new_builder { kind == "null" and "x" or "x:" .. kind:gsub("symbol", "text") }
  for _ = 1, count do
    value, at = nil, at + 1
    if bytes:byte(at - 1) == 1 then
      value, at = string.unpack(form, bytes, at)
      if kind == "bool" then
        value = value == 1
      end
    end
    cells:add(value)
  end
  return name, cells:finish():_column("x"):with_unit(unit), at
end

---Whether a file is as it was written. After a power cut it may not be.
---@param path string
---@return boolean
function store.is_whole(path)
  local file <close> = io.open(path, "rb")
  local bytes = file and file:read "a" or ""
  return core.hash(bytes:sub(1, -HASH_BYTES - 1)) == bytes:sub(-HASH_BYTES)
end

---@param path string
---@param most? integer # tables
---@return lutra.Table[]
function store.read(path, most)
  local file <close> = assert(io.open(path, "rb"))
  local bytes, tables = file:read "a", {}
  local count, at = string.unpack("<j", bytes)
  for index = 1, math.min(count, most or count) do
    local names, columns, rows, width = {}, {}, string.unpack("<jj", bytes, at)
    at = at + string.packsize "<jj"
    for number = 1, width do
      names[number], columns[number], at = read_column(bytes, at, rows)
    end
    tables[index] = Table._new(rows, names, columns)
  end
  return tables
end

---@param texts string[]
---@return lutra.Table
function store.of_list(texts)
  local rows = new_builder { "text:text" }
  for _, text in ipairs(texts) do
    rows:add(text)
  end
  return rows:finish()
end

return store
