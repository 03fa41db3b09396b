-- A trace's frames, by their slices and by the frame timeline.
local android = require "lutra.analyses.frames.android"
local lutra = require "lutra"
local names = require "lutra.analyses.frames.names"
local openharmony = require "lutra.analyses.frames.openharmony"
local timeline = require "lutra.analyses.frames.timeline"

local found = {}

-- What only some frames have.
-- stylua: ignore
local NOTHING = lutra.builder({
  "token:int", "verdict:text", "reason:text", "late:bool", "jank:int", "overrun:duration", "delay:duration",
  "render_tid:int", "is_drawn:bool",
}):finish()

---Every slice of a frame: its own times as `ui_ts` and `ui_dur`, the whole frame's as `ts` and `dur`, and `is_drawn`.
---@type fun(trace: lutra.Trace): lutra.Table
found.slices = lutra.cached(function(trace)
  local slices = names.frame_slices(trace):with { "ui_ts = ts", "ui_dur = dur", "_slice = row()" }
  local known = android.frames(trace, slices):concat(openharmony(trace, slices))
  return slices
    :anti_join(known, "_slice")
    :with("is_drawn = true")
    :concat(known, NOTHING)
    :ensure("render_ts", "render_dur")
    :sort("_slice")
    :drop "_slice"
end)

---@param trace lutra.Trace
---@return lutra.Table # the frames that its slices show
function found.by_slices(trace)
  return found.slices(trace):where("is_drawn"):drop "is_drawn"
end

local OWN = {
  "ts",
  "dur",
  "jank",
  "verdict",
  "reason",
  "late",
  "overrun",
  "delay",
  "is_drawn",
  "process_name",
}

---@param trace lutra.Trace
---@param frames lutra.Table # of the timeline
---@return lutra.Table # with the columns of their slices, or nulls
local function with_slices(trace, frames)
  local slices =
    found.slices(trace):where("token"):sort("not render_ts"):distinct { "process", "token" }
  local processes = trace.processes:select("process = pid", "process_name = name")
  if #slices > 0 and slices:select("process"):columns()[1].type ~= "int" then
    frames, processes =
      frames:with "process = tostring(process)", processes:with "process = tostring(process)"
  end
  return frames
    :join(slices:drop(table.unpack(OWN)), { "process", "token" })
    :join(processes, "process")
end

---The timeline's frames, and for a process that has none there, those of its slices.
---@type fun(trace: lutra.Trace): lutra.Table
found.all = lutra.cached(function(trace)
  local frames = timeline.frames(timeline.app_rows(trace))
  if #frames == 0 then
    return found.by_slices(trace)
  end
  frames = with_slices(trace, frames)
  return frames:concat(found.by_slices(trace):anti_join(frames, "process")):sort "ts"
end)

return found
