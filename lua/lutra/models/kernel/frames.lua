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

return frames
