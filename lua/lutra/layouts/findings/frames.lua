-- How many of an app's frames were late.
local app_frames = require "lutra.analyses.frames"
local coverage = require "lutra.analyses.coverage"
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

local COUNTED = "Of %s%s, %d took longer than %s. The longest took %s"
local UNREAD = "Which of %s were late is in the frame timeline, which lutra does not read. "
  .. "The longest on a UI thread took %s"

---@type lutra.Finder
return {
  needs = { slices = { "ts", "dur", "name" } },
  find = function(trace, scope, say)
    local frames = trace:overlapping(app_frames.of(trace), trace:window(scope)):sort "-dur"
    if #frames == 0 or frames:unit "dur" ~= "duration" then
      return
    end
    local budget, worst = assert(lutra.duration(app_frames.BUDGET)), frames:record()
    local late = frames:value("count(dur > $budget)", { budget = budget })
    local longest = ("%s, in %s at %s."):format(
      words.first(frames, "dur"),
      words.process(trace, worst.process),
      words.since_start(trace, worst.ts)
    )
    local count, has_unread = words.count(#frames, "frame"), app_frames.has_unread_timeline(trace)
    local known = ""
    if #coverage.gaps(trace) > 0 then
      known = " whose length is known"
    end
    local text = COUNTED:format(count, known, late, lutra.show(budget, "duration"), longest)
    if has_unread and late == 0 then
      text = UNREAD:format(count, longest)
    elseif has_unread then
      text = text .. " " .. app_frames.UNREAD_TIMELINE
    end
    -- `frames` takes those that start in its window.
    local command = { "frames" }
    if scope.from then
      command = { "frames", "--from", words.typed_time(trace, frames:value "min(ts)") }
    end
    words.add_option(command, "to", scope.to)
    say { text, command = command, is_bad = late > 0, is_of_whole = true }
  end,
}
