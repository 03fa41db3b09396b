-- Between lutra's tables and plain Lua values.
local lutra = require "lutra"

local data = {}

-- Stands for null in a list, where nil would leave a hole.
data.NULL = setmetatable({}, {
  __tostring = function()
    return "null"
  end,
})

-- A table from column declarations and lists of values.
function data.table(columns, rows)
  local builder = lutra.builder(columns)
  for _, row in ipairs(rows) do
    local values = {}
    for index = 1, #columns do
      if row[index] ~= data.NULL then
        values[index] = row[index]
      end
    end
    builder:add(table.unpack(values, 1, #columns))
  end
  return builder:finish()
end

-- Rows as lists of the named columns, or of all.
function data.rows(rows, ...)
  local chosen, lists = ... and rows:select(...) or rows, {}
  local columns = chosen:columns()
  for row, record in ipairs(chosen:records()) do
    lists[row] = {}
    for index, column in ipairs(columns) do
      local value = record[column.name]
      lists[row][index] = value == nil and data.NULL or value
    end
  end
  return lists
end

-- A Lua table from one column or expression to another.
function data.map(rows, key, value)
  local map = {}
  for _, k, v in rows:select({ _key = key, _value = value }):rows("_key", "_value") do
    map[k] = v == nil and data.NULL or v
  end
  return map
end

-- The counts of a trace's problems of one severity, by kind.
function data.problems(trace, severity)
  return data.map(
    trace.problems:where("severity == $s", { s = severity or "warning" }),
    "kind",
    "count"
  )
end

-- An independent reader of CSV: a list of lists of text.
function data.parse_csv(text)
  local rows, row, at = {}, {}, 1
  while at <= #text do
    local cell, stop = text:match('^([^,"\r\n]*)()', at)
    while text:sub(stop, stop) == '"' do
      local part, after = text:match('^"([^"]*)"()', stop)
      cell, stop = cell .. (stop > at and '"' or "") .. part, after
    end
    row[#row + 1] = cell
    local ending = text:match("^\r?\n", stop)
    if ending then
      rows[#rows + 1], row = row, {}
    end
    at = stop + #(ending or ",")
  end
  return rows
end

-- The whole message of the error that a call must raise.
function data.failure(f, ...)
  local ok, problem = pcall(f, ...)
  assert(not ok, "no error was raised")
  return tostring(problem)
end

function data.pick(list)
  return list[math.random(#list)]
end

return data
