-- The slowest start of an app, and its slowest phase.
local needs = require "lutra.layouts.needs"
local slices = require "lutra.analyses.slices"
local startups = require "lutra.analyses.startups"
local words = require "lutra.layouts.findings.words"

---@param starts lutra.Table # the longest first
---@return string
local function subject_of(starts)
  local start, what = starts:record(), "start"
  if start.type then
    what = start.type .. " start"
  end
  if #starts > 1 then
    return ("The slowest of %d starts of apps, a %s of %s,"):format(#starts, what, start.package)
  end
  return ("The %s of %s"):format(what, start.package)
end

---@type lutra.Finder
return {
  needs = { slices = { "ts", "dur", "name" } },
  find = function(trace, scope, say)
    local starts = trace:overlapping(startups.of(trace), trace:window(scope)):sort "-dur"
    if #starts == 0 then
      return
    end
    local start = starts:record()
    local phases = startups.phases_of(trace, starts:head(1)):sort "-dur"
    local text = ("%s took %s from %s"):format(
      subject_of(starts),
      words.first(starts, "dur"),
      words.since_start(trace, start.ts)
    )
    if start.caveat == "foreground" then
      text = text .. " until it came to the foreground"
    end
    if #phases > 1 then
      text = ("%s. Its slowest phase was %s, with %s"):format(
        text,
        words.name(phases:get "phase"),
        words.first(phases, "dur")
      )
    end
    if start.caveat == "frame" and phases:get "ts" == phases:value "max(ts)" then
      text = text .. ", which includes a first frame that the trace does not show"
    end
    local command = { "startups", "--phases" }
    if start.process and needs.has_rows(trace, "states") then
      command = { "why", "--startup", "--phase", phases:get "phase" }
      if #startups.of(trace) > 1 then
        words.add_option(command, "at", words.typed_time(trace, start.ts))
      end
    end
    local moment = starts:head(1):select("ts", "dur", "process", slices.MAIN_THREAD):record()
    moment.title, moment.phases = "The start of " .. words.name(start.package), phases
    say { text .. ".", command = command, is_of_whole = true, moment = moment }
  end,
}
