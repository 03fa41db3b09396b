-- The starts of Android's apps: which process starts, and its phases, by the markers of its main thread.
local frames = require "lutra.analyses.frames"
local launches = require "lutra.analyses.startups.launches"
local markers = require "lutra.analyses.startups.markers"

local RULES = markers.ANDROID

-- The functions here pass lutra.Start records, which gain their fields one after another.

---A process may be called "PACKAGE:part", and the kernel keeps only the last 15 letters of a name.
---@param name? string # of a process
---@param package string
---@return integer # how well it fits; 0 if it is another app's
local function fit_of(name, package)
  local base = (name or ""):match "^[^:]*"
  if name == package then
    return 3
  elseif base ~= "" and package:sub(-#base) == base then
    return 2
  elseif base == "" or RULES.unnamed[name] then
    return 1
  end
  return 0
end

---@class lutra.AndroidMarkers
---@field phases lutra.StartMarker[][] # for each of RULES.phases
---@field names table<any, string> # of the processes
---@field frames table<any, table[]> # by process: ts, stop, and `drawn`, the end of the drawing
---@field cut_frames table<any, table[]> # by process: the `ts` of frames that the trace does not show whole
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
  found.frames = markers.by(drawn:sort("ts"):records(), "process")
  local cut = trace.marks
    :where("kind ~= 'instant'")
    :map("name", "frame_kind:int", frames.kind_of)
    :where "frame_kind"
  found.cut_frames = markers.by(cut:select("ts", "process"):sort("ts"):records(), "process")
  found.reports = markers.by(markers.fitting(trace.slices, RULES.fully_drawn), "process")
  return found
end

---An app may bind several processes, so one that runs a later phase, such as the activity's, counts first.
---@param start lutra.Start
---@param found lutra.AndroidMarkers
---@return integer|string|nil # the process that fits the package best
local function app_of(start, found)
  for index = #found.phases, 1, -1 do
    local best, best_fit = nil, 0
    for _, marker in ipairs(markers.between(found.phases[index], start.ts, start.stop)) do
      local fit = fit_of(found.names[marker.process], start.package)
      if marker.is_main and fit > best_fit then
        best, best_fit = marker.process, fit
      end
    end
    if best then
      return best
    end
  end
end

---@param start lutra.Start # which gains its type, landmarks and first display
---@param found lutra.AndroidMarkers
local function add_landmarks(start, found)
  local function is_of_app(marker)
    return marker.is_main and marker.process == start.process
  end
  for index, phase in ipairs(RULES.phases) do
    local marker = markers.first(found.phases[index], start.ts, start.stop, is_of_app)
    if marker then
      start.type = start.type or phase.type
      table.insert(start.landmarks, { phase[1], marker.ts })
    end
  end
  local first = markers.first(found.frames[start.process], start.ts, start.stop)
  local cut = markers.first(found.cut_frames[start.process], start.ts, start.stop)
  if cut and not (first and first.ts < cut.ts) then
    table.insert(start.landmarks, { "first frame", cut.ts })
  elseif first then
    start.first_display = first.drawn - start.ts
    table.insert(start.landmarks, { "first frame", first.ts })
    table.insert(start.landmarks, { "show", first.drawn })
  else
    start.caveat = "frame"
  end
end

---@param start lutra.Start
---@param found lutra.AndroidMarkers
---@param restart? integer # when its process next starts
---@return integer?
local function full_display(start, found, restart)
  local report = markers.first(found.reports[start.process], start.ts, restart)
  local frame = report
    and markers.first(found.frames[start.process], start.ts, restart, function(frame)
      return frame.stop > report.ts
    end)
  return frame and frame.drawn - start.ts
end

local LAST_WITHOUT_HOT_MARKERS = 28 -- SDK

---Up to Android 9, system_server writes nothing for a hot start. It runs from the resume to the next frame's end.
---@param starts lutra.Start[] # which gains them
---@param found lutra.AndroidMarkers
local function add_hot_starts(starts, found)
  local launched = { table.unpack(starts) }
  for _, resume in ipairs(found.phases[#found.phases]) do
    local frame = markers.first(found.frames[resume.process], resume.ts)
    local launch = markers.last(launched, resume.ts + 1)
    if frame and resume.is_main and not (launch and resume.ts < launch.stop) then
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
---@return lutra.SkippedStart[]
return function(trace)
  local starts, skipped = launches(trace)
  local sdk = trace:optional("metadata", "name", "value"):where "name == 'android_sdk'"
  local has_unmarked = #sdk > 0 and tonumber(sdk:get "value") <= LAST_WITHOUT_HOT_MARKERS
  if #starts == 0 and not has_unmarked then
    return starts, skipped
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
      start.full_display = full_display(start, found, restarts[start.process])
      restarts[start.process] = start.ts
    else
      start.caveat = "process"
    end
  end
  return starts, skipped
end
