-- How `lutra startups` looks as text: the starts, and then the phases of the longest.
local lutra = require "lutra"
local startups = require "lutra.analyses.startups"

---@param file file*
---@param trace lutra.Trace
---@param rows lutra.Table # from `startups.list`
return function(file, trace, rows)
  trace:with_recorded_ids(rows):write(file)
  if #rows == 0 then
    return
  end
  local longest = rows:sort("-dur"):record()
  local where = ("ts == %d and dur == %d"):format(longest.ts, longest.dur)
  local phases = startups.phases(trace, { where = where })
  file:write "\nThe phases of the longest\n"
  local shown = phases:ensure("io_wait"):drop("process", "package", "io_wait")
  shown:without_notes():with_note(phases:without_notes(rows:notes()):notes()):write(file)
  if phases:has "running" and longest.process then
    local at = lutra.show(longest.ts, "instant"):match "^%S+"
    local line =
      trace:command_line("why", "--startup", "--at", at, "--phase", longest.slowest_phase)
    file:write("To explain its slowest phase: ", line, "\n")
  end
end
