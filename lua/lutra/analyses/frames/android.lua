-- Android's frames, by the slices of their UI and render threads.
local lutra = require "lutra"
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

---@param trace lutra.Trace
---@param ui lutra.Table
---@return lutra.Table # `frame` and `in_software`, for those of main threads that hand over a buffer themselves
local function drawn_in_software(trace, ui)
  local on_main =
    ui:where("tostring(tid) == tostring(process)"):select("ts", "dur", "tid", "frame"):drop "raw"
  return names
    .fitting(trace.slices:ensure "tid", names.ANDROID.software)
    :select("ts", "tid")
    :enclosing(on_main, "tid")
    :where("frame")
    :group("frame", "in_software = true")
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
    :join(drawn_in_software(trace, ui), "frame")
    :with({
      "is_drawn = render_ts ~= nil or in_software == true or $has_none",
      "dur = max(dur, render_ts + render_dur - ts) or dur",
    }, { has_none = #draws == 0 })
    :drop("frame", "in_software")
end

-- No screen is slower than this while an app draws, so a longer gap is a pause.
local LONGEST_PERIOD = 50000000 -- ns

---The counter stops while no app wants a vsync.
---@type fun(trace: lutra.Trace): lutra.Table # `ts` and `gap`: each flip, and the time until the next
local vsyncs_of = lutra.cached(function(trace)
  local flips
  if trace:has "markers" then -- these are far cheaper than all counters
    flips = trace.markers:where("phase == 'C' and name == $vsync", names.ANDROID)
  else
    flips = trace.counters:where("tostring(name) == $vsync", names.ANDROID)
  end
  return flips:select("ts"):drop("raw"):sort("ts"):over({}, "gap = next(ts) - ts"):where "gap > 0"
end)

---@param trace lutra.Trace
---@return integer? # the screen's usual period, in nanoseconds
function android.period(trace)
  local vsyncs = vsyncs_of(trace)
  local usual = #vsyncs > 1 and vsyncs:value "median(gap)"
  if usual and usual <= LONGEST_PERIOD then
    return usual
  end
end

-- The rate has changed where the median of so many gaps differs from the usual one by this share.
local RATES = { gaps = 8, share = 1 / 4, longest = LONGEST_PERIOD }

---A screen may change its rate during a trace.
---@param trace lutra.Trace
---@param frames lutra.Table
---@return lutra.Table # for each, the `other_period` if the screen then has another than its usual one
function android.other_periods(trace, frames)
  local usual = android.period(trace)
  if not usual then
    return frames:select "other_period = null(dur)"
  end
  local groups = vsyncs_of(trace)
    :where("gap <= $longest", RATES)
    :group(
      { "nth = (row() - 1) // $gaps" },
      { "start = first(ts)", "period = median(gap)", "count = count()" },
      RATES
    )
    :where("2 * count >= $gaps", RATES)
  return frames:select("ts"):asof(groups:select("ts = start", "period")):select(
    { "other_period = if abs(period - $usual) > $share * $usual then period end" },
    { usual = usual, share = RATES.share }
  )
end

return android
