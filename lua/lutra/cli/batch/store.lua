-- Tables in a batch's own files, with every byte, type and unit. These are a cache: a name depends on
-- the build of lutra, so no other reads them.
--
-- A file is a run of blocks, each its length and its bytes, so that no table need fit in Lua's memory.
-- A block holds some rows of one table. The last is a hash of those before it.
local core = require "lutra.core"
local files = require "lutra.write.files"
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"
local tables = require "lutra.table"

local store = {}

local BLOCK_ROWS = 1 << 13
local LENGTH, BLOCK_HEAD, COLUMN_HEAD = "<j", "<jjj", "<s4s1s1"

---@param number integer # of the table in its file
---@param rows lutra.Table
---@return string
local function packed(number, rows)
  local pieces = { BLOCK_HEAD:pack(number, #rows, #rows:columns()) }
  for _, column in ipairs(rows:columns()) do
    pieces[#pieces + 1] = COLUMN_HEAD:pack(column.name, column.type, column.unit or "")
    pieces[#pieces + 1] = tables.column(rows, column.name):pack()
  end
  return table.concat(pieces)
end

---@param block string
---@return integer number
---@return lutra.Table
local function unpacked(block)
  local number, rows, width, at = BLOCK_HEAD:unpack(block)
  local names, columns = {}, {}
  for index = 1, width do
    local kind, unit, column
    names[index], kind, unit, at = COLUMN_HEAD:unpack(block, at)
    column, at = core.unpack(block, at, kind, rows)
    columns[index] = column:with_unit(unit)
  end
  return number, tables.new(rows, names, columns)
end

---@param path string
---@param list lutra.Table[]
function store.write(path, list)
  files.save(path, function(file)
    local hash = ""
    for number, rows in ipairs(list) do
      for done = 0, math.max(#rows - 1, 0), BLOCK_ROWS do
        local block = packed(number, rows:tail(#rows - done):head(BLOCK_ROWS))
        hash = core.hash(hash .. core.hash(block))
        files.check(file, file:write(LENGTH:pack(#block), block))
      end
    end
    files.check(file, file:write(LENGTH:pack(#hash), hash))
  end)
end

---@param file file*
---@return fun(): string?, boolean? # each block, and whether it is the last; they end at one that is cut
local function blocks_of(file)
  local left = file:seek "end"
  file:seek "set"
  return function()
    local head = file:read(LENGTH:packsize()) or ""
    local length = #head == LENGTH:packsize() and LENGTH:unpack(head)
    left = left - #head
    if length and length > 0 and length <= left then
      left = left - length
      return file:read(length), left == 0
    end
  end
end

---Whether a file is as it was written. After a power cut it may not be.
---@param path string
---@return boolean
function store.is_whole(path)
  local file <close> = io.open(path, "rb")
  if not file then
    return false
  end
  local hash = ""
  for block, is_last in blocks_of(file) do
    if is_last then
      return block == hash
    end
    hash = core.hash(hash .. core.hash(block))
  end
  return false
end

---@param path string
---@param most? integer # tables
---@return lutra.Table[]
function store.read(path, most)
  local file <close> = assert(io.open(path, "rb"))
  local pieces = {}
  for block, is_last in blocks_of(file) do
    if is_last or most and BLOCK_HEAD:unpack(block) > most then
      break
    end
    local number, rows = unpacked(block)
    pieces[number] = lists.extend(pieces[number] or {}, { rows })
  end
  return lists.map(pieces, function(parts)
    return parts[1]:concat(table.unpack(parts, 2))
  end)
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
