-- What a section of the report or a finding needs of a trace: tables' names; or by name, columns that they must have.
local lutra = require "lutra"

local needs = {}

local TABLE_NAME = { type = "string", what = "table in any format", one_of = lutra.table_names }

---@type lutra.Shape
needs.SHAPE = { list = TABLE_NAME, keys = TABLE_NAME, values = { list = "string" } }

---@param trace lutra.Trace
---@param needed table<string|integer, any>
---@return boolean
function needs.are_met(trace, needed)
  for key, value in pairs(needed) do
    local is_listed = math.type(key) == "integer"
    local name = is_listed and value or key
    if not trace:has(name) then
      return false
    end
    for _, column in ipairs(is_listed and {} or value) do
      if not trace[name]:has(column) then
        return false
      end
    end
  end
  return true
end

return needs
