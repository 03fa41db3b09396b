-- Finds the slices that the editable lists name as frames and as their parts.
local lutra = require "lutra"

local names = {}

local FRAMES = lutra.editable("formats/common/frames", { list = "pattern" })

local RENDERING = lutra.editable("formats/common/rendering", {
  required = { "android", "openharmony" },
  fields = {
    android = {
      required = { "ui", "draw", "software", "vsync" },
      fields = { ui = "pattern", draw = "pattern", software = "pattern", vsync = "string" },
    },
    openharmony = { required = { "frame", "app", "render", "shows", "gpu" }, values = "pattern" },
  },
})

names.ANDROID, names.OPENHARMONY = RENDERING.android, RENDERING.openharmony

---@param name string
---@return integer? # of the first pattern of formats/common/frames that fits
function names.kind_of(name)
  for index, pattern in ipairs(FRAMES) do
    if tostring(name):find(pattern) then
      return index
    end
  end
end

---@param slices lutra.Table
---@param pattern string
---@return lutra.Table # those whose name fits, with the pattern's first capture as `captured`
function names.fitting(slices, pattern)
  return slices
    :with({ "captured = match(tostring(name), $pattern)" }, { pattern = pattern })
    :where "captured"
end

---The slices in which a thread makes a frame, and that lie in no other such slice.
---@type fun(trace: lutra.Trace): lutra.Table
names.frame_slices = lutra.cached(function(trace)
  local rows = trace.slices
    :ensure("tid", "process_name")
    :map("name", "kind:int", names.kind_of)
    :where("kind")
    :over("process", "first_kind = whole(min(kind))")
    :where "kind == first_kind"
  local nested = rows:select("ts", "dur", "process", "track"):nest { "process", "track" }
  return rows
    :beside(nested:select "is_inner = depth > 0")
    :where("not is_inner")
    :drop("kind", "first_kind", "is_inner")
end)

return names
