-- A command's options and `needs` are validated before it runs. These do the same for a script that calls an analysis.
local lutra = require "lutra"

local validate = {}

---@param name string # of the option
---@param given any # its value; a list of one stands for that one
---@param choices string[]
---@return string # the choice that is given, or the first if none is
function validate.choice(name, given, choices)
  if given == nil then
    return choices[1]
  elseif type(given) == "table" then
    given = table.concat(given, ", ")
  end
  for _, choice in ipairs(choices) do
    if choice == given then
      return choice
    end
  end
  local listed = table.concat(choices, ", ", 1, #choices - 1) .. " or " .. choices[#choices]
  return lutra.fail(("the option %s must be %s, not '%s'"):format(name, listed, given), 2)
end

---@param options lutra.Options
---@param default integer
---@return integer # how many rows `top` asks for; 0 asks for all
function validate.top(options, default)
  if options.top == 0 then
    return math.maxinteger
  end
  return options.top or default
end

---As `trace:need`, but the table may have no rows.
---@param trace lutra.Trace
---@param name string
---@param what string # that the trace has none of, if it lacks the table
---@param remedy string
function validate.has_table(trace, name, what, remedy)
  if not trace:has(name) then
    trace:need(name, what, remedy)
  end
end

return validate
