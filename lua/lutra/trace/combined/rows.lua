-- Moving one file's rows onto the combined trace's clock and ids, and putting several files' rows together.
local lists = require "lutra.base.lists"
local merge = require "lutra.trace.merge"
local operators = require "lutra.table.expression.operators"
local tables = require "lutra.table"

local combined_rows = {}

-- The columns that hold ids, besides those whose names end in `_tid` or `_pid`.
local ID_COLUMNS = {
  tid = "tids",
  waker = "tids",
  client = "tids",
  server = "tids",
  owner = "tids",
  pid = "pids",
  process = "pids",
  target_process = "pids",
}

---@param name string # of a column
---@return "tids"|"pids"|nil
local function ids_in(name)
  if name:find "^os_" then
    return nil
  end
  local ending = name:match "_([tp]id)$"
  return ID_COLUMNS[ending or name]
end

---@param rows lutra.Table
---@param column lutra.ColumnInfo
---@param new_ids fun(): table<string, integer|string> # by the old id, as text; only those that change
---@return lutra.Table # in which the column is renumbered when it is read
local function renumbered(rows, column, new_ids)
  local name = column.name
  local deferred, mapped, as_own = name, name .. ":text", tostring
  if column.type == "int" then
    deferred, mapped, as_own = name .. ":int", name .. ":int", math.tointeger
  end
  return rows:defer(deferred, function(wanted)
    if #wanted == 0 or not next(new_ids()) then
      return wanted
    end
    local ids = new_ids()
    return wanted:map(name, mapped, function(id)
      return as_own(ids[tostring(id)] or id)
    end)
  end)
end

---@param part lutra.Part
---@param rows lutra.Table # of that file
---@return lutra.Table # with the combined trace's times and ids, and the file's `rank`
function combined_rows.moved(part, rows)
  for _, column in ipairs(rows:columns()) do
    local kind = ids_in(column.name)
    local is_id = column.type == "int" or operators.FAMILIES[column.type] == "text"
    if column.unit == "instant" and part.offset ~= 0 then
      rows = rows:with(
        { [column.name] = ("`%s` + $offset"):format(column.name) },
        { offset = part.offset }
      )
    elseif kind and is_id and part.new_ids then
      rows = renumbered(rows, column, function()
        return part.new_ids()[kind]
      end)
    end
  end
  local suffix = rows:has "device" and part.device_suffix and part.device_suffix()
  if suffix then
    rows = rows:with("device = tostring(device) .. $suffix", { suffix = suffix })
  end
  if part.least_size and part.world_size and rows:has "world_size" then
    rows = rows:with("world_size = $size", { size = part.world_size })
  end
  local has_ranks = rows:has "rank" and tables.held(rows, "rank"):type() ~= "null"
  if part.rank and not has_ranks and #rows:columns() > 0 then
    return rows:with("rank = $rank", { rank = part.rank })
  end
  return rows
end

---Text that lies in several files must be copied into one column, so that waits until the column is read.
---@param rows lutra.Table
---@param is_mixed table<string, true>
---@return lutra.Table
local function ready_to_join(rows, is_mixed)
  for _, column in ipairs(rows:columns()) do
    if column.name ~= "raw" and (column.type == "text" or is_mixed[column.name]) then
      rows = rows:defer(column.name, function(wanted)
        return wanted:select { [column.name] = ("tostring(`%s`)"):format(column.name) }
      end)
    end
  end
  return rows:drop "raw"
end

---Rows end to end. A column that is numbers in one table and text in another becomes text.
---@param parts lutra.Table[]
---@return lutra.Table # with the columns of all; it has `raw` only if one table has all the rows
function combined_rows.joined(parts)
  local filled = lists.filter(parts, function(rows)
    return #rows > 0
  end)
  local all = filled[1] or parts[1] or tables.NOTHING
  if #filled > 1 then
    local is_mixed = merge.mixed_columns(filled)
    filled = lists.map(filled, function(rows)
      return ready_to_join(rows, is_mixed)
    end)
    all = filled[1]:concat(table.unpack(filled, 2))
  end
  for _, rows in ipairs(parts) do
    if #rows == 0 then
      all = all:ensure(table.unpack(tables.names(rows)))
    end
  end
  return all
end

return combined_rows
