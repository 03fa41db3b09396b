-- The thread that ran the most, and the one that waited longest for a CPU.
local coverage = require "lutra.analyses.coverage"
local words = require "lutra.layouts.findings.words"

return {
  needs = { sched = { "tid", "dur" }, states = { "ts", "tid", "state", "dur" } },
  find = function(trace, scope, say)
    local window = trace:window(scope)
    local ran = trace:narrow(trace.sched, window):where("tid ~= 0 and dur > 0"):rank("tid", "dur")
    local is_partial = #trace:narrow(coverage.gaps(trace), window) > 0
    if #ran > 0 then
      local text = "The thread that ran the most%s was %s: %s, or %s of all running time."
      say {
        text:format(
          is_partial and " in what was recorded" or "",
          words.thread(trace, ran:get "tid"),
          words.first(ran, "total"),
          words.first(ran, "share")
        ),
        command = { "threads" },
      }
    end
    local waits = trace:overlapping(trace.states:where "state in {'R', 'R+'}", window)
    local longest = waits:where("dur == $most and dur > 0", { most = waits:value "max(dur)" or 0 })
    if #longest > 0 then
      local wait = longest:record()
      local from, to = words.typed_time(trace, wait.ts), words.typed_time(trace, wait.ts + wait.dur)
      say {
        ("The longest wait for a CPU%s was %s, by %s at %s."):format(
          (is_partial or trace:has_problem "missing_switches") and " whose length is known" or "",
          words.first(longest, "dur"),
          words.thread(trace, wait.tid),
          words.since_start(trace, wait.ts)
        ),
        command = { "why", wait.tid, "--from", from, "--to", to },
        is_of_whole = true,
      }
    end
  end,
}
