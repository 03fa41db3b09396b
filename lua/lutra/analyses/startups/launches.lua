-- When Android's system_server says that a start begins and ends, in each of its versions.
local markers = require "lutra.analyses.startups.markers"

local RULES = markers.ANDROID

---A launch that is not counted.
---@class lutra.SkippedStart
---@field ts integer
---@field reason string
---@field may_be_start boolean # the trace does not show it whole

---From Android 13.
---@param launches lutra.StartMarker[]
---@param outcomes lutra.StartMarker[]
---@param skipped lutra.SkippedStart[] # which gains the others
---@return lutra.Start[]
local function by_outcomes(launches, outcomes, skipped)
  local starts, by_number = {}, markers.by(outcomes, 1)
  for _, launch in ipairs(launches) do
    local outcome = markers.first(by_number[launch[1]], launch.ts)
    local completed = outcome and RULES.completed[outcome[2]]
    if not outcome then
      table.insert(
        skipped,
        { ts = launch.ts, reason = "the trace lacks its outcome", may_be_start = true }
      )
    elseif not completed then
      table.insert(
        skipped,
        { ts = launch.ts, reason = "Android calls it " .. outcome[2], may_be_start = false }
      )
    else
      local start = { ts = launch.ts, stop = launch.stop, package = outcome[3] }
      if completed ~= true then
        start.type = completed
      end
      table.insert(starts, start)
    end
  end
  return starts
end

---@param trace lutra.Trace
---@param launchings lutra.StartMarker[]
---@param skipped lutra.SkippedStart[] # which gains the others
---@return lutra.Start[]
local function by_launchings(trace, launchings, skipped)
  local starts = {}
  if #launchings == 0 then
    return starts
  end
  local intents = markers.fitting(trace.slices, RULES.intent)
  local finishes = markers.fitting(trace.slices, RULES.finished)
  for _, launching in ipairs(launchings) do
    local start = { ts = launching.ts, stop = launching.stop, package = launching[1] }
    local intent = markers.last(intents, launching.ts + 1)
    local next_intent = markers.first(intents, launching.ts + 1) or {}
    if #intents == 0 then
      table.insert(starts, start)
    elseif intent and markers.first(finishes, intent.ts, next_intent.ts) then
      start.ts = intent.ts
      table.insert(starts, start)
    else
      local reason = "it has no intent that finishes before the next one"
      table.insert(skipped, { ts = launching.ts, reason = reason, may_be_start = true })
    end
  end
  return starts
end

---@param trace lutra.Trace
---@param skipped lutra.SkippedStart[] # which gains one for a launch that an end of the trace cuts
local function add_cut(trace, skipped)
  local loose = trace.marks:where "kind ~= 'instant'"
  local cut = markers.fitting(loose, RULES.launching)[1] or markers.fitting(loose, RULES.launch)[1]
  if cut then
    table.insert(
      skipped,
      { ts = cut.ts, reason = "the trace lacks its begin or its end", may_be_start = true }
    )
  end
end

---@param trace lutra.Trace
---@return lutra.Start[] # with only their times, package, and any type
---@return lutra.SkippedStart[]
return function(trace)
  local launches, outcomes, skipped = markers.fitting(trace.slices, RULES.launch), {}, {}
  add_cut(trace, skipped)
  if #launches > 0 then
    outcomes = markers.fitting(trace.marks, RULES.outcome)
  end
  if #outcomes > 0 then
    return by_outcomes(launches, outcomes, skipped), skipped
  end
  return by_launchings(trace, markers.fitting(trace.slices, RULES.launching), skipped), skipped
end
