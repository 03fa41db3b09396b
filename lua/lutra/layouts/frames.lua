-- How `lutra frames` looks as text: the frames by process, the causes of the late ones, and then the longest.
local frames = require "lutra.analyses.frames"
local lutra = require "lutra"

local WORST = 5

local BUDGETS = {
  given = "%s",
  measured = "the screen's period of %s",
  assumed = "%s, the period of an assumed 60 Hz screen",
}

---@param trace lutra.Trace
---@param judged lutra.Table
---@param options lutra.FrameOptions
---@return string # what `late` means
local function meaning_of_late(trace, judged, options)
  local verdicts = judged:value "count(verdict)"
  if verdicts == #judged and not options.budget then
    return "late ones are those that the platform counts as jank"
  end
  local budget, source = frames.budget_of(trace, options)
  local rule = "took over " .. BUDGETS[source]:format(lutra.show(budget, "duration"))
  if judged:ensure("other_period"):value "count(other_period)" > 0 then
    rule = rule .. ", or its period at the time"
  end
  if judged:value "count(render_ts) + count(verdict)" == 0 then
    rule = rule .. ", on the UI thread alone"
  end
  if verdicts > 0 and not options.budget then
    return "late ones are those that the platform counts as jank, or with no verdict " .. rule
  end
  return "late ones " .. rule
end

---@param rows lutra.Table
---@param ... string
---@return lutra.Table # without those of the columns that are null or 0 in every row
local function without_empty(rows, ...)
  for _, name in ipairs { ... } do
    if
      rows:has(name) and rows:value(("count(%s and tostring(%s) ~= '0')"):format(name, name)) == 0
    then
      rows = rows:drop(name)
    end
  end
  return rows
end

---@param file file*
---@param trace lutra.Trace
---@param worst lutra.Table # explained frames
local function write_longest(file, trace, worst)
  local shown = trace:with_recorded_ids(worst):ensure "io_wait"
  shown = shown:drop(
    "late",
    "process_name",
    "name",
    "io_wait",
    "ui_dur",
    "render_dur",
    "render_tid",
    "cause"
  )
  if shown:value "count(tid)" == 0 then
    shown = shown:select("ts", "dur", "process", "token", "verdict", "overrun")
  else
    shown = shown:drop("process", "token")
  end
  if worst:value "count(verdict)" > 0 then
    file:write "\nThe longest frames, late ones first\n"
  else
    file:write "\nThe longest frames\n"
  end
  without_empty(shown, "not_traced", "verdict", "overrun"):with_note(worst:notes()):write(file)
  -- The only note that they can have says that there are no wake-ups to follow.
  if worst:has "running" and worst:get "process" and #worst:notes() == 0 then
    local at = lutra.show(worst:get "ts", worst:unit "ts"):match "^%S+"
    local words = { "why", "--frame", "--process", worst:get "process", "--at", at, "--chain" }
    file:write("To follow the first: ", trace:command_line(table.unpack(words)), "\n")
  end
end

---@param file file*
---@param trace lutra.Trace
---@param by_process lutra.Table
---@param judged lutra.Table
---@param options? lutra.FrameOptions
return function(file, trace, by_process, judged, options)
  options = options or {}
  if #judged > 0 then
    file:write("Frames by process; ", meaning_of_late(trace, judged, options), "\n")
  end
  local shown = without_empty(by_process, "app", "system", "dropped", "stuffed", "unknown")
  trace:with_recorded_ids(shown:without_notes():with_note(by_process:notes())):write(file)
  if judged:value "count(late)" > 0 then
    file:write "\nWhy frames were late\n"
    without_empty(frames.by_cause(trace, judged):without_notes(), "slice"):write(file)
  end
  if #judged > 0 then
    write_longest(
      file,
      trace,
      frames.explained(trace, judged:sort("late ~= true", "-dur"):head(WORST))
    )
  end
end
