-- The GPU's worst frame, and the shader that takes the most time.
local frames = require "lutra.formats.utrace.frames"
local spans = require "lutra.analyses.common.spans"
local words = require "lutra.layouts.findings.words"

---@type lutra.Finder
return {
  needs = { frames = { "ts", "context", "frame", "busy", "partial" }, work = { "shader", "own" } },
  find = function(trace, scope, say)
    local chosen =
      frames.chosen(trace, { from = scope.from, to = scope.to }):where("busy > 0"):sort "-busy"
    if #chosen == 0 then
      return
    end
    local work = trace.work:semi_join(chosen:head(1), { "context", "frame" })
    local moment = spans.extents(work, {}):record()
    moment.title = "The GPU's worst frame"
    say {
      ("The GPU's worst frame is number %d, with %s of work; the median of %s is %s."):format(
        chosen:get "frame",
        words.first(chosen, "busy"),
        words.count(#chosen, "frame"),
        words.first(chosen:group({}, "busy = median(busy)"), "busy")
      ),
      command = { "gpu-frames" },
      moment = moment,
    }
    local shaders =
      frames.hot(trace, chosen, "shader", "shader"):where "shader ~= '(none)' and share"
    if #shaders > 0 then
      say {
        ("The shader with the most time is %s: %s a frame, or %s of the GPU's work."):format(
          shaders:get "shader",
          words.first(shaders, "per_frame"),
          words.first(shaders, "share")
        ),
        command = { "gpu-top" },
      }
    end
  end,
}
