-- How `lutra diff` looks as text: only the keys that changed.
local with_short_names = require "lutra.layouts.kernel-names"

local UNSURE =
  "Changes that the chance of sampling can explain are left out: %d. --format csv has them."

local SIGNED = { change = "human|signed", percent = "human|signed" }

---@param count integer
---@param noun string
---@return string # such as "1 run" or "5 runs"
local function counted(count, noun)
  if count == 1 then
    return "1 " .. noun
  end
  return ("%d %ss"):format(count, noun)
end

---@param file file*
---@param changes lutra.Table # of all keys
---@param names lutra.Table[] # of the runs' kernels
---@param options? lutra.DiffCommandOptions
return function(file, changes, names, options)
  options = options or {}
  local changed = changes:where "change ~= 0 or status"
  local is_sampled, notes = changes:has "beyond_noise" and not changes:has "chance", changes:notes()
  if is_sampled then
    local unsure = #changed:where "not beyond_noise"
    changed = changed:where("beyond_noise"):drop "beyond_noise"
    if unsure > 0 then
      table.insert(notes, 1, UNSURE:format(unsure))
    end
  end
  if #changed == 0 then
    file:write "No change"
  else
    file:write("Changed: ", #changed)
  end
  file:write(", of ", counted(#changes, "key"))
  if options.before and #options.before > 0 then
    file:write(
      (", in the medians of %s before and %d after"):format(
        counted(#options.before, "run"),
        #options.after
      )
    )
  end
  file:write "\n"
  if #changed > 0 then
    local shown = changed:without_notes():with_note(notes):listed(options)
    with_short_names(shown, table.unpack(names)):write(file, "table", SIGNED)
  elseif is_sampled then
    file:write(table.concat(notes, "\n"), "\n")
  end
end
