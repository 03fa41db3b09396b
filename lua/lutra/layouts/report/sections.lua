-- A section of the report says which tables it needs, and is drawn for any trace that has them.
local sections = {}

---@class lutra.Picture
---@field needs table<string, string[]> # each table, with the columns that tell it from another of its name
---@field draw fun(trace: lutra.Trace, scope: table, add: lutra.AddSection) # adds nothing if there are no rows

---@param trace lutra.Trace
---@param needs table<string, string[]>
---@return boolean
local function meets(trace, needs)
  for name, columns in pairs(needs) do
    if not trace:has(name) then
      return false
    end
    for _, column in ipairs(columns) do
      if not trace[name]:has(column) then
        return false
      end
    end
  end
  return true
end

---@param list lutra.Picture[]
---@param trace lutra.Trace
---@param scope table
---@param add lutra.AddSection
function sections.draw(list, trace, scope, add)
  for _, section in ipairs(list) do
    if meets(trace, section.needs) then
      section.draw(trace, scope, add)
    end
  end
end

return sections
