-- Whether the capture is sound, and what it lacks.
local by_rank = require "lutra.analyses.devices.by_rank"
local coverage = require "lutra.analyses.coverage"
local words = require "lutra.layouts.findings.words"

local MOST_KINDS = 6

---@param trace lutra.Trace
---@return string # which of its records lutra does not read, as a sentence with a blank before it
local function unread(trace)
  local kinds = trace.problems
    :where("starts(kind, 'unread_') and severity == 'info'")
    :with("what = match(message, '%((.*)%)$')")
    :where("what and what ~= 'settings'")
    :sort "-count"
  if #kinds == 0 then
    return ""
  end
  local listed = kinds:head(MOST_KINDS):value "concat(what .. ' (' .. count .. ')', ', ')"
  if #kinds > MOST_KINDS then
    listed = listed .. ", and more"
  end
  return (" lutra does not read its %s."):format(listed)
end

---@param trace lutra.Trace
---@return string # the CPUs that the machine has and of which nothing tells, as a sentence with a blank before it
local function silent_cpus(trace)
  local cpus = trace:optional("coverage", "cpu", "cause"):where "cause == 'no events'"
  if #cpus == 0 then
    return ""
  end
  return (" It has no events of %s, which may have been idle, offline or not recorded."):format(
    coverage.named(cpus)
  )
end

---@param trace lutra.Trace
---@param warnings lutra.Table
---@return lutra.Finding
local function of_warnings(trace, warnings)
  local first = warnings:sort("-count"):record()
  local lead, count = "The commonest says", ""
  if #warnings == 1 then
    lead = "It says"
  end
  if first.count > 1 then
    count = (", with a count of %d"):format(first.count)
  end
  local text = 'The capture has %s, so the figures may be partial. %s "%s"%s.'
  return {
    text:format(words.count(#warnings, "warning"), lead, first.message, count) .. unread(trace),
    command = { "table", "problems" },
    is_bad = true,
    is_of_whole = true,
  }
end

---@param trace lutra.Trace
---@return lutra.Table # with `rank`, in a job
local function device_gaps(trace)
  return by_rank(trace, function(rank)
    return coverage.gaps(rank, "device")
  end):ensure "rank"
end

---@param trace lutra.Trace
---@param say fun(finding: lutra.Finding)
---@return boolean # whether anything was not recorded
local function say_gaps(trace, say)
  local cpus, devices = coverage.gaps(trace), device_gaps(trace)
  local command = { "table", "coverage" }
  if #cpus > 0 then
    local text =
      ". A wait, sleep or slice that may have run there meanwhile is unknown, and is left out."
    say { coverage.summary(trace) .. text, command = command, is_bad = true, is_of_whole = true }
  end
  if #devices > 0 then
    local longest = devices:group({ "rank", "device" }, "dur = sum(dur)"):sort "-dur"
    local text =
      "In the whole capture, the work of device %s was not fully recorded for %s, which does not count as idle."
    text = text:format(words.device(longest:record()), words.first(longest, "dur"))
    say { text, command = command, is_bad = true, is_of_whole = true }
  end
  return #cpus + #devices > 0
end

---@param trace lutra.Trace # with no warnings and no gaps
---@param capture string # what to call it
---@return string
local function on_sound_capture(trace, capture)
  if trace:has_problem "open_array" then
    local text = "The JSON array of %s is not closed, so it may be cut short."
    return text:format(capture) .. unread(trace)
  elseif trace:has_problem "late_start" then
    return ("The first events of %s are gone, as in a ring of files or a snapshot."):format(capture)
  end
  local text = "No damage or loss was found in %s."
  return text:format(capture) .. silent_cpus(trace) .. unread(trace)
end

---@type lutra.Finder
return {
  needs = { "problems" },
  find = function(trace, scope, say)
    for _, other in ipairs(scope.others or {}) do
      if other ~= trace and other.problems:value "count(severity == 'warning')" > 0 then
        say {
          ("%s has warnings, so the comparison may be partial."):format(other.name),
          is_bad = true,
        }
      end
    end
    trace:window(scope) -- which warns if it is outside the trace
    local problems = trace.problems
    local outside, capture = problems:where "kind == 'outside_window'", "the capture"
    if scope.others then
      capture = "the capture " .. trace.name
    end
    if #outside > 0 then
      return say { ("Nothing was recorded then: %s."):format(outside:get "message"), is_bad = true }
    end
    local warnings = problems:where "severity == 'warning'"
    if #warnings == 1 and warnings:get "kind" == "empty" and unread(trace) ~= "" then
      return say {
        ("There are no events to answer from in %s.%s"):format(capture, unread(trace)),
        is_bad = true,
      }
    elseif #warnings > 0 then
      say(of_warnings(trace, warnings))
    end
    local has_gaps = say_gaps(trace, say)
    if not has_gaps and #warnings == 0 then
      say { on_sound_capture(trace, capture), comes_last = true }
    end
  end,
}
