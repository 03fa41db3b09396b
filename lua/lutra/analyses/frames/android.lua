-- Android's frames, by the slices of their UI and render threads.
local names = require "lutra.analyses.frames.names"

local android = {}

-- Android writes -1 where it has no token.
local TOKEN = "token = if tonumber(captured) > 0 then floor(tonumber(captured)) end"

local OF_DRAWS = {
  "render_tid = first(tid)",
  "render_ts = min(ts)",
  "render_dur = max(ts + dur) - render_ts",
}

---A draw belongs to the latest frame of its process with its token. Without tokens, only the main thread's frames
---count, if it has any.
---@param ui lutra.Table # with `token`, and the number of each `frame`
---@param draws lutra.Table # with `token`
---@return lutra.Table # for each frame that has draws: frame, render_tid, render_ts, render_dur
local function draws_by_frame(ui, draws)
  local key = { "process = tostring(process) or ''", "token = token or 0" }
  local drawing = ui:with("is_main = tostring(tid) == tostring(process)")
    :over("process", "has_main = whole(count(is_main)) > 0")
    :where("token or is_main or not has_main")
    :select({ "ts", "frame", table.unpack(key) })
  return draws
    :select({ "ts", "dur", "tid", table.unpack(key) })
    :asof(drawing:drop "raw", { "process", "token" })
    :where("frame")
    :group("frame", OF_DRAWS)
end

---A trace with no draws at all does not show the render thread, so there every frame counts as drawn.
---@param trace lutra.Trace
---@param slices lutra.Table # of frames, of any system
---@return lutra.Table # Android's among them, with `token`, the render thread's part, and whether each `is_drawn`
function android.frames(trace, slices)
  local ui =
    names.fitting(slices, names.ANDROID.ui):with({ TOKEN, "frame = row()" }):drop "captured"
  if #ui == 0 then
    return ui:drop "frame"
  end
  local draws = names.fitting(trace.slices:ensure "tid", names.ANDROID.draw):with(TOKEN)
  return ui:join(draws_by_frame(ui, draws), "frame")
    :with({
      "is_drawn = render_ts ~= nil or $has_none",
      "dur = max(dur, render_ts + render_dur - ts) or dur",
    }, { has_none = #draws == 0 })
    :drop "frame"
end

---The counter stops while no app wants a vsync, so the median is the period.
---@param trace lutra.Trace
---@return integer? # of the screen, in nanoseconds
function android.period(trace)
  local flips
  if trace:has "markers" then -- these are far cheaper than all counters
    flips = trace.markers:where("phase == 'C' and name == $vsync", names.ANDROID)
  else
    flips = trace.counters:where("tostring(name) == $vsync", names.ANDROID)
  end
  if #flips > 2 then
    return flips:sort("ts"):over({}, "gap = ts - prev(ts)"):value "median(if gap > 0 then gap end)"
  end
end

return android
