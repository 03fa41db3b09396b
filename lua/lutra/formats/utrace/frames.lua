-- Choosing frames, and what they add up to: shared by the commands and the summary.
local lutra = require "lutra"

local frames = {}

---@class lutra.GpuFrameRange: lutra.Options
---@field first_frame? integer
---@field last_frame? integer

---@type lutra.Option
frames.FIRST = {
  "--first-frame",
  type = "int",
  value = "N",
  help = "start at this frame, as the log numbers them",
}
---@type lutra.Option
frames.LAST = { "--last-frame", type = "int", value = "N", help = "end with this frame" }

---The whole frames in a range. If the log has none, as from a program that never presents, all count.
---@param trace lutra.Trace
---@param range? lutra.GpuFrameRange # by each frame's start
---@return lutra.Table
---@return string # a line that says which they are
function frames.chosen(trace, range)
  range = range or {}
  local bounds = { from = range.first_frame or 0, to = range.last_frame or math.maxinteger }
  if bounds.from > bounds.to then
    lutra.fail("--first-frame is after --last-frame", 2)
  end
  local rows = trace.frames:where("frame >= $from and frame <= $to", bounds)
  rows = trace:starting_in(rows, trace:window(range))
  if trace.frames:value "count(not partial)" == 0 then
    return rows, ("Frames: %d, none of them whole"):format(#rows)
  end
  local whole = rows:where "not partial"
  return whole, ("Frames: %d, and %d left out as partial"):format(#whole, #rows - #whole)
end

---Work by a key, from own time, so that the shares add up.
---@param trace lutra.Trace
---@param chosen lutra.Table # frames
---@param name string # for the key's column
---@param key string # an expression over `work`
---@param condition? string # for the work that counts
---@return lutra.Table
function frames.hot(trace, chosen, name, key, condition)
  local work = trace.work:where(condition or "true"):semi_join(chosen, { "context", "frame" })
  return work:with({ [name] = ("(%s) or '(none)'"):format(key) }):rank(name, "own"):select({
    name,
    "per_frame = duration(scale(total, 1, $frames))",
    "calls_per_frame = count / $frames",
    "share",
    "calls = count",
    "total",
  }, { frames = #chosen })
end

---@param trace lutra.Trace
---@return lutra.Fact[]
function frames.headline(trace)
  local chosen = frames.chosen(trace, {})
  local facts = {
    { "contexts", #trace.frames:group "context" },
    { "frames", #trace.frames },
    { "whole frames", trace.frames:value "count(not partial)" },
  }
  if #trace.work > 0 then
    facts[#facts + 1] = { "busy", trace.work:value "sum(own)", "duration" }
    facts[#facts + 1] = { "idle", trace.work:value "sum(idle) or 0", "duration" }
    for _, statistic in ipairs { "mean", "median", "p99", "max" } do
      facts[#facts + 1] =
        { "GPU time per frame, " .. statistic, chosen:value(statistic .. "(busy)"), "duration" }
    end
    for _, key in ipairs { "shader", "label" } do
      local top = frames
        .hot(trace, chosen, key, key)
        :where(key .. " ~= '(none)' and share")
        :head(1)
        :records()[1]
      facts[#facts + 1] = top and { ("hottest %s, %s"):format(key, top[key]), top.share, "percent" }
    end
  end
  return facts
end

return frames
