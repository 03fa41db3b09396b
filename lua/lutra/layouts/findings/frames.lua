-- How many of an app's frames were late.
local app_frames = require "lutra.models.kernel.frames"
local lutra = require "lutra"
local windows = require "lutra.models.common.windows"
local words = require "lutra.layouts.findings.words"

return {
  needs = { slices = { "ts", "dur", "name" } },
  find = function(trace, scope, say)
    local frames = windows.starting_in(trace, app_frames.of(trace), scope):sort "-dur"
    if #frames == 0 or frames:unit "dur" ~= "duration" then
      return
    end
    local budget, worst = assert(lutra.duration(app_frames.BUDGET)), frames:record()
    local late = frames:value("count(dur > $budget)", { budget = budget })
    say {
      ("Of %s, %d took longer than %s. The longest took %s, in %s at %s."):format(
        words.count(#frames, "frame"),
        late,
        lutra.show(budget, "duration"),
        words.first(frames, "dur"),
        words.process(trace, worst.process),
        words.since_start(trace, worst.ts)
      ),
      command = { "frames" },
      is_bad = late > 0,
    }
  end,
}
