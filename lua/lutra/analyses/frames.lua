-- The slices that are an app's frames, by the patterns of formats/common/frames.
local lutra = require "lutra"

local frames = {}

local NAMES = lutra.editable("formats/common/frames", { list = "pattern" })

---A longer frame is late on a screen of 60 Hz.
frames.BUDGET = "16.67ms"

---@param name string
---@return integer? # of the first pattern that fits
function frames.kind_of(name)
  for index, pattern in ipairs(NAMES) do
    if tostring(name):find(pattern) then
      return index
    end
  end
end

---@param trace lutra.Trace
---@return lutra.Table # the slices that are frames, and lie in no other
function frames.of(trace)
  local rows = trace.slices
    :ensure("tid", "process_name")
    :map("name", "kind:int", frames.kind_of)
    :where("kind")
    :over("process", "first_kind = whole(min(kind))")
    :where "kind == first_kind"
  local nested = rows:select("ts", "dur", "process", "track"):nest { "process", "track" }
  return rows:beside(nested:select "is_inner = depth > 0"):where "not is_inner"
end

---Android's own verdict on a frame also counts its render thread and the display, so a short slice may be a late frame.
---@param trace lutra.Trace
---@return boolean # whether the trace has that verdict, which lutra does not read
function frames.has_unread_timeline(trace)
  return trace:has_problem "unread_frame_timeline"
end

frames.UNREAD_TIMELINE =
  "The trace has a frame timeline, which lutra does not read, so shorter frames may have been late too."

return frames
