-- The starts of Android's apps, by the markers of system_server and of the app's main thread.
local frames = require "lutra.analyses.frames"
local markers = require "lutra.analyses.startups.markers"

local RULES, NEVER = markers.ANDROID, math.maxinteger

-- The functions here pass lutra.Start records, which gain their fields one after another.

---@param trace lutra.Trace
---@param launches lutra.StartMarker[]
---@return lutra.Start[]? # nil if the trace has no outcomes, as before Android 13
local function by_outcomes(trace, launches)
  if #launches == 0 then
    return nil
  end
  local outcomes = markers.fitting(trace.marks, RULES.outcome)
  if #outcomes == 0 then
    return nil
  end
  local starts = {}
  for _, launch in ipairs(launches) do
    for _, outcome in ipairs(markers.between(outcomes, launch.ts, NEVER)) do
      if outcome[1] == launch[1] then
        local completed = RULES.completed[outcome[2]]
        if completed then
          local start = { ts = launch.ts, stop = launch.stop, package = outcome[3] }
          if completed ~= true then
            start.type = completed
          end
          table.insert(starts, start)
        end
        break
      end
    end
  end
  return starts
end

---@param trace lutra.Trace
---@param launchings lutra.StartMarker[]
---@return lutra.Start[]
local function by_launchings(trace, launchings)
  if #launchings == 0 then
    return {}
  end
  local intents, finishes =
    markers.fitting(trace.slices, RULES.intent), markers.fitting(trace.slices, RULES.finished)
  local starts, count = {}, 0
  for _, launching in ipairs(launchings) do
    while intents[count + 1] and intents[count + 1].ts <= launching.ts do
      count = count + 1
    end
    local start = { ts = launching.ts, stop = launching.stop, package = launching[1] }
    if #intents == 0 then
      table.insert(starts, start)
    elseif count > 0 then
      start.ts = intents[count].ts
      local next_intent = intents[count + 1] or { ts = NEVER }
      if #markers.between(finishes, start.ts, next_intent.ts) > 0 then
        table.insert(starts, start)
      end
    end
  end
  return starts
end

---A forked app is first called after the zygote, and the kernel keeps only the last 15 letters of a name.
---@param name? string # of a process
---@param package string
---@return integer # how well it fits; 0 if it is another app's
local function fit_of(name, package)
  if name == package then
    return 3
  elseif
    name
    and name ~= ""
    and (package:sub(-#name) == name or name:sub(1, #package + 1) == package .. ":")
  then
    return 2
  elseif not name or not name:find "%." then
    return 1
  end
  return 0
end

---@class lutra.AndroidMarkers
---@field phases lutra.StartMarker[][] # for each of RULES.phases
---@field names table<any, string> # of the processes
---@field frames table<any, table[]> # by process: ts, stop, and `drawn`, the end of the drawing
---@field reports table<any, lutra.StartMarker[]> # by process

---@param trace lutra.Trace
---@return lutra.AndroidMarkers
local function markers_of(trace)
  local found = { phases = {}, names = {} }
  for index, phase in ipairs(RULES.phases) do
    found.phases[index] = markers.fitting(trace.slices, phase[2])
  end
  for _, pid, name in trace:optional("processes", "pid", "name"):rows() do
    found.names[pid], found.names[tostring(pid)] = name, name
  end
  local drawn =
    frames
      .of(trace, { slices = true })
      :select("ts", "process", "stop = ts + dur", "drawn = render_ts + render_dur or stop")
  found.frames = markers.by_process(drawn:sort("ts"):records())
  found.reports = markers.by_process(markers.fitting(trace.slices, RULES.fully_drawn))
  return found
end

---@param start lutra.Start
---@param found lutra.AndroidMarkers
---@return integer|string|nil # the process that fits the package best, of those that begin a phase in the start
local function app_of(start, found)
  local best, best_fit = nil, 0
  for _, list in ipairs(found.phases) do
    for _, marker in ipairs(markers.between(list, start.ts, start.stop)) do
      local fit = fit_of(found.names[marker.process], start.package)
      if marker.is_main and fit > best_fit then
        best, best_fit = marker.process, fit
      end
    end
  end
  return best
end

---@param start lutra.Start # which gains its type, landmarks and first display
---@param found lutra.AndroidMarkers
local function add_landmarks(start, found)
  for index, phase in ipairs(RULES.phases) do
    for _, marker in ipairs(markers.between(found.phases[index], start.ts, start.stop)) do
      if marker.is_main and marker.process == start.process then
        start.type = start.type or phase.type
        table.insert(start.landmarks, { phase[1], marker.ts })
        break
      end
    end
  end
  local first = markers.between(found.frames[start.process], start.ts, start.stop)[1]
  if first then
    start.first_display = first.drawn - start.ts
    table.insert(start.landmarks, { "first frame", first.ts })
    table.insert(start.landmarks, { "show", first.drawn })
  end
end

---@param start lutra.Start
---@param found lutra.AndroidMarkers
---@param restart integer # when its process next starts
---@return integer?
local function full_display(start, found, restart)
  local report = markers.between(found.reports[start.process], start.ts, restart)[1]
  if not report then
    return nil
  end
  for _, frame in ipairs(markers.between(found.frames[start.process], start.ts, restart)) do
    if frame.stop > report.ts then
      return frame.drawn - start.ts
    end
  end
end

local LAST_WITHOUT_HOT_MARKERS = 28 -- SDK

---Up to Android 9, system_server writes nothing for a hot start. It runs from the resume to the next frame's end.
---@param starts lutra.Start[] # which gains them
---@param found lutra.AndroidMarkers
local function add_hot_starts(starts, found)
  local launched = { table.unpack(starts) }
  for _, resume in ipairs(found.phases[#found.phases]) do
    local frame, is_launched =
      markers.between(found.frames[resume.process], resume.ts, NEVER)[1], false
    for _, start in ipairs(launched) do
      is_launched = is_launched or (start.ts <= resume.ts and resume.ts < start.stop)
    end
    if frame and resume.is_main and not is_launched then
      table.insert(
        starts,
        { ts = resume.ts, stop = frame.stop, package = found.names[resume.process] or "" }
      )
    end
  end
  table.sort(starts, function(a, b)
    return a.ts < b.ts
  end)
end

---@param trace lutra.Trace
---@return lutra.Start[]
return function(trace)
  local starts = by_outcomes(trace, markers.fitting(trace.slices, RULES.launch))
    or by_launchings(trace, markers.fitting(trace.slices, RULES.launching))
  local sdk = trace:optional("metadata", "name", "value"):where "name == 'android_sdk'"
  local has_unmarked = #sdk > 0 and tonumber(sdk:get "value") <= LAST_WITHOUT_HOT_MARKERS
  if #starts == 0 and not has_unmarked then
    return starts
  end
  local found, restarts = markers_of(trace), {}
  if has_unmarked then
    add_hot_starts(starts, found)
  end
  for index = #starts, 1, -1 do
    local start = starts[index]
    start.process, start.landmarks = app_of(start, found), { { "launch", start.ts } }
    if start.process then
      add_landmarks(start, found)
      start.full_display = full_display(start, found, restarts[start.process] or NEVER)
      restarts[start.process] = start.ts
    end
  end
  return starts
end
