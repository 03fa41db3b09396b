-- Warnings about code that has no names. Each kind is given once, and names only the first few modules.
local lutra = require "lutra"

local report = {}

local MOST_NAMED, LONGEST = 3, 60

---@param names string[]
---@return string # such as "a, b, c and 2 more"
function report.few(names)
  local shown = {}
  for index = 1, math.min(#names, MOST_NAMED) do
    shown[index] = lutra.show(names[index]:sub(1, LONGEST))
  end
  if #names > MOST_NAMED then
    return ("%s and %d more"):format(table.concat(shown, ", "), #names - MOST_NAMED)
  end
  return table.concat(shown, ", ")
end

---@param trace lutra.Trace
---@param kind string
---@param message string
function report.once(trace, kind, message)
  if not trace:has_problem(kind) then
    trace:report { kind = kind, message = message }
  end
end

return report
