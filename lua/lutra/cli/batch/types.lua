-- A column may have another type in each trace's table. This finds where joining them would change a value.
local operators = require "lutra.table.expression.operators"
local tables = require "lutra.table"

local types = {}

-- The integers that a column of each of these types does not hold exactly.
local OUT_OF_RANGE = { uint = "x < 0", float = "x < -9007199254740992 or x > 9007199254740992" }

---@param rows lutra.Table
---@param name string # which may be no word
---@return lutra.Table # that column, as `x`
local function alone(rows, name)
  return tables.new(#rows, { "x" }, { tables.column(rows, name) })
end

---@param list lutra.Table[]
---@return table<string, lutra.Type|false> # each column's common type, or false if it has none
local function common_types(list)
  local common = {}
  for _, rows in ipairs(list) do
    for _, column in ipairs(rows:columns()) do
      local so_far = common[column.name]
      if so_far ~= false then
        common[column.name] = operators.common_type(so_far or "null", column.type) or false
      end
    end
  end
  return common
end

---@param rows lutra.Table
---@param column lutra.ColumnInfo
---@param common lutra.Type
---@return boolean # whether that type holds all of the column's values
local function fits(rows, column, common)
  local is_integer = column.type == "int" or column.type == "uint"
  if not is_integer or column.type == common then
    return true
  end
  return #alone(rows, column.name):where(OUT_OF_RANGE[common]) == 0
end

---@param list lutra.Table[]
---@return table<string, true> # the columns for which no type but text holds every value exactly
function types.needing_text(list)
  local common, names = common_types(list), {}
  for _, rows in ipairs(list) do
    for _, column in ipairs(rows:columns()) do
      local type = common[column.name]
      if not type or not fits(rows, column, type) then
        names[column.name] = true
      end
    end
  end
  return names
end

---@param rows lutra.Table
---@param name string
---@return lutra.Table # with that column as CSV writes it
function types.as_text(rows, name)
  local text = alone(rows, name):select "x = tostring(x)"
  return rows:beside(tables.new(#rows, { name }, { tables.column(text, "x") }))
end

return types
