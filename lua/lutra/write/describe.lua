-- What each column of a table holds, as text.
local cells = require "lutra.write.cells"
local new_builder = require "lutra.table.builder"

---@param rows lutra.Table
---@return lutra.Table
return function(rows)
  local result = new_builder {
    "column:text",
    "type:text",
    "unit:text",
    "nulls:int",
    "distinct:int",
    "min:text",
    "median:text",
    "max:text",
  }
  for _, column in ipairs(rows:columns()) do
    local values = rows:select({ x = column.name }):where "x ~= nil"
    local spread = values:group({}, { "min = min(x)", "median = median(x)", "max = max(x)" })
    local function shown(name)
      if #values == 0 then
        return nil
      end
      return cells.format(spread:get(name), "human", column.unit)
    end
    local kind, nulls, distinct =
      column.type:gsub("symbol", "text"), #rows - #values, #values:group "x"
    result:add(
      column.name,
      kind,
      column.unit,
      nulls,
      distinct,
      shown "min",
      shown "median",
      shown "max"
    )
  end
  return result:finish()
end
