-- The cold starts of OpenHarmony's apps, in the phases that its tool SmartPerf shows.
local frames = require "lutra.analyses.frames"
local markers = require "lutra.analyses.startups.markers"

local RULES, NEVER = markers.OPENHARMONY, math.maxinteger

---Each phase begins with the latest of its slices before the next phase, and after the start before this one.
---@param before lutra.StartMarker[][] # for each of RULES.before
---@param from integer
---@param to integer # when the app is attached
---@return { [1]: string, [2]: integer }[]
local function landmarks_before(before, from, to)
  local landmarks = {}
  for index = #RULES.before, 1, -1 do
    local earlier = markers.between(before[index], from, to)
    if #earlier == 0 then
      break -- a touch with no request after it did not start this app
    end
    to = earlier[#earlier].ts
    table.insert(landmarks, 1, { RULES.before[index][1], to })
  end
  return landmarks
end

---@param abilities lutra.StartMarker[]
---@param attach lutra.StartMarker
---@return lutra.StartMarker?
local function ability_after(abilities, attach)
  for _, ability in ipairs(markers.between(abilities, attach.ts, NEVER)) do
    if ability[1] == attach[1] then
      return ability
    end
  end
end

---@param foregrounds table<any, lutra.StartMarker[]>[] # for each of RULES.foreground, by process
---@param ability lutra.StartMarker
---@return lutra.StartMarker?
local function foreground_after(foregrounds, ability)
  for _, by_process in ipairs(foregrounds) do
    local first = markers.between(by_process[ability.process], ability.ts, NEVER)[1]
    if first then
      return first
    end
  end
end

---@param start lutra.Start # which now ends with that frame, or with the render service's that shows it
---@param frame table
local function add_first_frame(start, frame)
  table.insert(start.landmarks, { "first frame", frame.ts })
  start.stop, start.lacks_frame = frame.ts + frame.dur, nil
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
    foregrounds[index] = markers.by_process(markers.fitting(trace.slices, pattern))
  end
  local drawn = frames.of(trace):select("ts", "dur", "process", "render_ts", "render_dur")
  local frames_of = markers.by_process(drawn:sort("ts"):records())
  for index, attach in ipairs(attaches) do
    local ability = ability_after(abilities, attach)
    local foreground = ability and foreground_after(foregrounds, ability)
    if ability and foreground then
      local landmarks =
        landmarks_before(before, (attaches[index - 1] or { ts = math.mininteger }).ts, attach.ts)
      table.insert(landmarks, { "application", attach.ts })
      table.insert(landmarks, { "ability", ability.ts })
      table.insert(landmarks, { "foreground", foreground.ts })
      local start =
        { process = ability.process, package = attach[1], type = "cold", landmarks = landmarks }
      start.ts, start.stop, start.lacks_frame = landmarks[1][2], foreground.stop, true
      local frame = markers.between(frames_of[ability.process], foreground.ts, NEVER)[1]
      if frame then
        add_first_frame(start, frame)
      end
      table.insert(starts, start)
    end
  end
  return starts
end
