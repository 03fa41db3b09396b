-- Tables in a batch's own files, with every byte, type and unit. These are a cache: a name depends on
-- lutra's version, so no other version reads them.
local core = require "lutra.core"
local files = require "lutra.write.files"
local new_builder = require "lutra.table.builder"
local tables = require "lutra.table"

local store = {}

local HASH_BYTES = 32 -- at the end, of all that is before

---@param path string
---@param list lutra.Table[]
function store.write(path, list)
  local pieces = { string.pack("<j", #list) }
  for _, rows in ipairs(list) do
    pieces[#pieces + 1] = string.pack("<jj", #rows, #rows:columns())
    for _, column in ipairs(rows:columns()) do
      pieces[#pieces + 1] = string.pack("<s4s1s1", column.name, column.type, column.unit or "")
      pieces[#pieces + 1] = tables.column(rows, column.name):pack()
    end
  end
  local bytes = table.concat(pieces)
  files.save(path, bytes .. core.hash(bytes))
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
  local bytes, list = file:read "a", {}
  local count, at = string.unpack("<j", bytes)
  for index = 1, math.min(count, most or count) do
    local names, columns, rows, width = {}, {}, string.unpack("<jj", bytes, at)
    at = at + string.packsize "<jj"
    for number = 1, width do
      local kind, unit, column
      names[number], kind, unit, at = string.unpack("<s4s1s1", bytes, at)
      column, at = core.unpack(bytes, at, kind, rows)
      columns[number] = column:with_unit(unit)
    end
    list[index] = tables.new(rows, names, columns)
  end
  return list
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
