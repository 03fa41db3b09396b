-- The cold starts of OpenHarmony's apps, in the phases that its tool SmartPerf shows.
local frames = require "lutra.analyses.frames"
local markers = require "lutra.analyses.startups.markers"

local RULES = markers.OPENHARMONY

-- A slice that is earlier than the next phase by more than this did not lead to it.
local LONGEST_PHASE = 5000000000 -- ns

---Each phase begins with the latest of its slices before the next phase.
---@param before lutra.StartMarker[][] # for each of RULES.before
---@param from integer # when the bundle was last attached
---@param to integer # when it is attached now
---@return { [1]: string, [2]: integer }[]
local function landmarks_before(before, from, to)
  local landmarks = {}
  for index = #RULES.before, 1, -1 do
    local latest = markers.last(before[index], to)
    if not latest or latest.ts < from or to - latest.ts > LONGEST_PHASE then
      break -- a touch with no request after it did not start this app
    end
    to = latest.ts
    table.insert(landmarks, 1, { RULES.before[index][1], to })
  end
  return landmarks
end

---@param foregrounds table<any, lutra.StartMarker[]>[] # for each of RULES.foreground, by process
---@param ability lutra.StartMarker
---@return lutra.StartMarker?
local function foreground_after(foregrounds, ability)
  for _, by_process in ipairs(foregrounds) do
    local first = markers.first(by_process[ability.process], ability.ts)
    if first then
      return first
    end
  end
end

---@param start lutra.Start # which now ends with that frame, or with the render service's that shows it
---@param frame table
local function add_first_frame(start, frame)
  table.insert(start.landmarks, { "first frame", frame.ts })
  start.stop, start.caveat = frame.ts + frame.dur, nil
  if frame.render_ts then
    table.insert(start.landmarks, { "render", frame.render_ts })
    start.stop = frame.render_ts + frame.render_dur
    start.first_display = start.stop - start.ts
  end
end

---@param trace lutra.Trace
---@return lutra.Start[]
return function(trace)
  local attaches, starts = markers.fitting(trace.slices, RULES.application), {}
  if #attaches == 0 then
    return starts
  end
  local before, foregrounds, abilities = {}, {}, markers.fitting(trace.slices, RULES.ability)
  for index, phase in ipairs(RULES.before) do
    before[index] = markers.fitting(trace.slices, phase[2])
  end
  for index, pattern in ipairs(RULES.foreground) do
    foregrounds[index] = markers.by(markers.fitting(trace.slices, pattern), "process")
  end
  local drawn = frames.of(trace):select("ts", "dur", "process", "render_ts", "render_dur")
  local frames_of = markers.by(drawn:sort("ts"):records(), "process")
  local attaches_of, abilities_of = markers.by(attaches, 1), markers.by(abilities, 1)
  for _, attach in ipairs(attaches) do
    local earlier = markers.last(attaches_of[attach[1]], attach.ts) or { ts = math.mininteger }
    local later = markers.first(attaches_of[attach[1]], attach.ts + 1) or {}
    local ability = markers.first(abilities_of[attach[1]], attach.ts, later.ts)
    local foreground = ability and foreground_after(foregrounds, ability)
    if ability and foreground then
      local landmarks = landmarks_before(before, earlier.ts, attach.ts)
      table.insert(landmarks, { "application", attach.ts })
      table.insert(landmarks, { "ability", ability.ts })
      table.insert(landmarks, { "foreground", foreground.ts })
      local start =
        { process = ability.process, package = attach[1], type = "cold", landmarks = landmarks }
      start.ts, start.stop, start.caveat = landmarks[1][2], foreground.stop, "foreground"
      local frame = markers.first(frames_of[ability.process], foreground.ts)
      if frame then
        add_first_frame(start, frame)
      end
      table.insert(starts, start)
    end
  end
  return starts
end
