-- How `lutra functions` looks as text: the figures first, since a function's name may be very long.
local words = require "lutra.layouts.findings.words"

local LONGEST = 100 -- bytes

---@param file file*
---@param trace lutra.Trace
---@param rows lutra.Table # from `functions.of`
return function(file, trace, rows)
  local columns = { "self", "self_share", "total", "total_share", "self_samples" }
  for _, name in ipairs { "tid", "thread", "pid", "process_name", "module", "name" } do
    if rows:has(name) and (name == "name" or rows:value(("count(%s)"):format(name)) > 0) then
      table.insert(columns, name)
    end
  end
  local shown, notes = trace:with_recorded_ids(rows):select(columns), rows:notes()
  if shown:has "name" then
    if shown:value("count(#name > $longest)", { longest = LONGEST }) > 0 then
      table.insert(notes, "Long names are shortened; --format csv has them whole.")
    end
    shown = shown:map("name", "name:text", function(name)
      return words.shortened(name, LONGEST, "...")
    end)
    if shown:has "module" then
      shown = shown:with "module = match(module, '[^/]*$')"
    end
  end
  shown:without_notes():with_note(notes):write(file)
end
