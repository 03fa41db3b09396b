-- What a section of the report or a finding needs of a trace.
local lutra = require "lutra"

local needs = {}

---The names of tables; or under a table's name, columns that it must have.
---@alias lutra.TableNeeds table<string|integer, string|string[]>

local TABLE_NAME = { type = "string", what = "table in any format", one_of = lutra.table_names }

---@type lutra.Shape
needs.SHAPE = { list = TABLE_NAME, keys = TABLE_NAME, values = { list = "string" } }

---@param trace lutra.Trace
---@param name string # of a table
---@return boolean
function needs.has_rows(trace, name)
  return trace:has(name) and #trace[name] > 0
end

---@param trace lutra.Trace
---@param name string # of a table
---@param columns string[]
---@return boolean
local function has_columns(trace, name, columns)
  if not trace:has(name) then
    return false
  end
  for _, column in ipairs(columns) do
    if not trace[name]:has(column) then
      return false
    end
  end
  return true
end

---@param trace lutra.Trace
---@param needed lutra.TableNeeds
---@return boolean
function needs.are_met(trace, needed)
  for key, value in pairs(needed) do
    if type(value) == "string" then
      if not trace:has(value) then
        return false
      end
    elseif not has_columns(trace, tostring(key), value) then
      return false
    end
  end
  return true
end

return needs
