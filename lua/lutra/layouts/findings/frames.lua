-- How many of an app's frames were late.
local app_frames = require "lutra.analyses.frames"
local coverage = require "lutra.analyses.coverage"
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

---@param frames lutra.Table # that all have the platform's verdict
---@return string
local function by_verdicts(frames)
  local counts = frames
    :group(
      {},
      { "lates = count(late)", "own = count(verdict == 'app')", "unknown = count(late == nil)" }
    )
    :record()
  local text = ("Of %s, the platform counts %d as jank"):format(
    words.count(#frames, "frame"),
    counts.lates
  )
  if counts.own > 0 and counts.own < counts.lates then
    text = ("%s, %d of them because of their app"):format(text, counts.own)
  end
  if counts.unknown > 0 then
    text = ("%s, and it has no verdict on %d"):format(text, counts.unknown)
  end
  return text .. "."
end

---@param trace lutra.Trace
---@param frames lutra.Table
---@return string
local function by_lengths(trace, frames)
  local budget, source = app_frames.budget_of(trace)
  local limit, known = lutra.show(budget, "duration"), ""
  if source == "measured" then
    limit = "the screen's period of " .. limit
  end
  if #coverage.gaps(trace) > 0 then
    known = " whose length is known"
  end
  if frames:ensure("other_period"):value "count(other_period)" > 0 then
    limit = "the screen's period at the time"
  end
  local late = frames:value "count(late)"
  return ("Of %s%s, %d took longer than %s."):format(
    words.count(#frames, "frame"),
    known,
    late,
    limit
  )
end

---@type lutra.Finder
return {
  needs = { slices = { "ts", "dur", "name" } },
  find = function(trace, scope, say)
    local all = trace:overlapping(app_frames.of(trace), trace:window(scope))
    if #all == 0 or all:unit "dur" ~= "duration" then
      return
    end
    local frames, longest = app_frames.with_lateness(trace, all):sort "-dur", "The longest"
    local text
    if frames:value "count(verdict)" == 0 then
      text = by_lengths(trace, frames)
    else
      text = by_verdicts(frames:where "verdict")
      local others = frames:where "not verdict"
      if #others > 0 then
        local more = "%s Of %d more that it does not list, %d took longer than the screen's period."
        text = more:format(text, #others, others:value "count(late)")
      end
      if frames:value "count(late)" > 0 then
        frames, longest = frames:where "late", "The longest late one"
      end
    end
    text = ("%s %s took %s, in %s at %s."):format(
      text,
      longest,
      words.first(frames, "dur"),
      words.process(trace, frames:get "process"),
      words.since_start(trace, frames:get "ts")
    )
    -- `frames` takes those that start in its window.
    local command = { "frames" }
    if scope.from then
      command = { "frames", "--from", words.typed_time(trace, all:value "min(ts)") }
    end
    words.add_option(command, "to", scope.to)
    local moment = frames:select("ts", "dur", "process", "track", "tid", "render_tid"):record()
    moment.title = longest:gsub(" one$", "") .. " frame"
    local is_bad = frames:value "count(late)" > 0
    say { text, command = command, is_bad = is_bad, is_of_whole = true, moment = moment }
  end,
}
