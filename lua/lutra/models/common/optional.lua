-- Reads a table that a format may lack.
local lutra = require "lutra"

---@param trace lutra.Trace
---@param name string # of the table
---@param ... string # its columns
---@return lutra.Table # those, null where the table lacks them; it has no rows if the trace lacks it
return function(trace, name, ...)
  local rows = trace:has(name) and trace[name] or lutra.builder({}):finish()
  return rows:ensure(...):select(...)
end
