-- How `lutra diff` looks as text: only the keys that changed.
local with_short_names = require "lutra.layouts.kernel-names"

local SIGNED = { change = "human|signed", percent = "human|signed" }

---@param file file*
---@param changes lutra.Table # of all keys
---@param names lutra.Table[] # of the runs' kernels
---@param options? lutra.DiffCommandOptions
return function(file, changes, names, options)
  options = options or {}
  local changed = changes:where "change ~= 0 or status"
  if #changed == 0 then
    file:write "No change"
  else
    file:write("Changed: ", #changed)
  end
  file:write((", of %d keys"):format(#changes))
  if options.before and #options.before > 0 then
    file:write(
      (", in the medians of %d runs before and %d after"):format(#options.before, #options.after)
    )
  end
  file:write "\n"
  if #changed > 0 then
    local shown = changed:without_notes():with_note(changes:notes()):listed(options)
    with_short_names(shown, table.unpack(names)):write(file, "table", SIGNED)
  end
end
