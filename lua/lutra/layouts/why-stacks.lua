-- What `lutra why` adds as text if the trace has sampled stacks.
local functions_layout = require "lutra.layouts.functions"
local stacks = require "lutra.analyses.why.stacks"

local MOST_FUNCTIONS, MOST_WAITS = 5, 3

---@param file file*
---@param trace lutra.Trace
---@param spans lutra.Table # ts, dur, tid
return function(file, trace, spans)
  local running = stacks.running(trace, spans)
  if running and #running == 0 then
    file:write "\nNo sample falls in this time, so the functions that ran are unknown.\n"
  elseif running then
    file:write "\nThe functions that ran the most\n"
    local most = running:where("self_samples > 0"):head(MOST_FUNCTIONS)
    functions_layout(file, trace, most:without_notes():with_note(running:notes()))
  end
  local waiting = stacks.waiting(trace, spans, MOST_WAITS)
  if waiting and #waiting > 0 then
    file:write "\nThe stacks of the longest waits, from the innermost function on\n"
    waiting:write(file)
  end
end
