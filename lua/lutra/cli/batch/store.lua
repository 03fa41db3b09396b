-- Tables in a batch's own files, with every byte, type and unit. These are a cache: a name depends on
-- the build of lutra, so no other reads them.
--
-- A file has one of the core's packs for each table. Its label holds the number of tables that follow, and the
-- names of the columns.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local new_builder = require "lutra.table.builder"
local tables = require "lutra.table"

local store = {}

local COUNT, NAME = "<j", "<s4"

---@param path string
---@param list lutra.Table[] # at least one
function store.write(path, list)
  files.save(path, function(file)
    for number, rows in ipairs(list) do
      local label, columns = { COUNT:pack(#list - number) }, {}
      for index, name in ipairs(tables.names(rows)) do
        label[index + 1], columns[index] = NAME:pack(name), tables.column(rows, name)
      end
      files.check(file, core.write_pack(file, table.concat(label), columns, #rows))
    end
  end)
end

---@param bytes lutra.Bytes
---@param start integer
---@param stop integer
---@return lutra.Table[]? # nil if the bytes are not as they were written, as after a power cut
local function tables_in(bytes, start, stop)
  local list = {}
  repeat
    local label, columns, count, after = core.read_pack(bytes, start, stop)
    if not label then
      return nil
    end
    local names, following, at = {}, COUNT:unpack(label)
    for index = 1, #columns do
      names[index], at = NAME:unpack(label, at)
    end
    table.insert(list, tables.new(count, names, columns))
    start = after
  until following == 0
  if start == stop then
    return list
  end
end

---@param path string
---@return lutra.Table[]? # nil if the file is missing or damaged
function store.read(path)
  local bytes <close> = core.open(path, path, false)
  if bytes then
    return tables_in(bytes, 0, #bytes)
  end
end

---Reads several files as one source, so that their columns of text can go end to end as they are.
---@param paths string[]
---@return table<integer, lutra.Table[]?> # by the place of each path, as `read` gives them
function store.read_all(paths)
  if #paths == 1 then
    return { store.read(paths[1]) }
  end
  local chain <close> = core.chain()
  local ends = { [0] = 0 }
  for index, path in ipairs(paths) do
    local bytes <close> = core.open(path, path, false) or core.from_text("", path, 1)
    local size, problem = chain:add(assert(bytes), 0, #bytes)
    ends[index] = size or errors.fail(("%s, with the parts before it, %s"):format(path, problem))
  end
  local all <close> = assert(chain:finish())
  local lists_of_tables = {}
  for index = 1, #paths do
    lists_of_tables[index] = tables_in(all, ends[index - 1], ends[index])
  end
  return lists_of_tables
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
