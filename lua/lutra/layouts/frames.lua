-- How `lutra frames` looks as text: the frames by process, and then the longest.
local frames = require "lutra.analyses.frames"
local lutra = require "lutra"

local WORST = 5
local HEADING =
  "Frames by process; late ones took over %s on the UI thread, without the render thread\n"

---@param file file*
---@param trace lutra.Trace
---@param worst lutra.Table # explained frames
local function write_longest(file, trace, worst)
  local shown = trace:with_recorded_ids(worst):ensure("io_wait", "not_traced")
  shown = shown:drop("late", "process", "process_name", "name", "io_wait")
  if #shown:where "not_traced > 0" == 0 then
    shown = shown:drop "not_traced"
  end
  file:write "\nThe longest frames\n"
  shown:with_note(worst:notes()):write(file)
  -- The only note that they can have says that there are no wake-ups to follow.
  if worst:has "running" and worst:get "tid" and #worst:notes() == 0 then
    local at = lutra.show(worst:get "ts", worst:unit "ts"):match "^%S+"
    file:write(
      "To follow the longest: ",
      trace:command_line("why", worst:get "tid", "--at", at, "--chain"),
      "\n"
    )
  end
end

---@param file file*
---@param trace lutra.Trace
---@param by_process lutra.Table
---@param judged lutra.Table
---@param options? lutra.FrameOptions
return function(file, trace, by_process, judged, options)
  file:write(HEADING:format(lutra.show(frames.budget_of(options or {}), "duration")))
  trace:with_recorded_ids(by_process):write(file)
  if #judged > 0 then
    write_longest(file, trace, frames.explained(trace, judged:sort("-dur"):head(WORST)))
  end
end
