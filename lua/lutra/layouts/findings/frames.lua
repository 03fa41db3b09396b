-- How many of an app's frames were late.
local app_frames = require "lutra.models.kernel.frames"
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

return {
  needs = { slices = { "ts", "dur", "name" } },
  find = function(trace, scope, say)
    local starts = app_frames.of(trace):with("length = dur"):drop "dur"
    local frames = trace:narrow(starts, trace:window(scope)):sort "-length"
    if #frames == 0 or frames:unit "length" ~= "duration" then
      return
    end
    local budget, worst = assert(lutra.duration(app_frames.BUDGET)), frames:record()
    local late = frames:value("count(length > $budget)", { budget = budget })
    say {
      ("Of %s, %d took longer than %s. The longest took %s, in %s at %s."):format(
        words.count(#frames, "frame"),
        late,
        lutra.show(budget, "duration"),
        words.first(frames, "length"),
        words.process(trace, worst.process),
        words.since_start(trace, worst.ts)
      ),
      command = { "frames" },
      is_bad = late > 0,
    }
  end,
}
