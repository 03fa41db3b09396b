-- The thread that ran the most, and the one that waited longest for a CPU.
local words = require "lutra.layouts.findings.words"

return {
  needs = { sched = { "tid", "dur" }, states = { "ts", "tid", "state", "dur" } },
  find = function(trace, scope, say)
    local window = trace:window(scope)
    local ran = trace:narrow(trace.sched, window):where("tid ~= 0 and dur > 0"):rank("tid", "dur")
    if #ran > 0 then
      local text = "The thread that ran the most was %s: %s, or %s of all running time."
      say {
        text:format(
          words.thread(trace, ran:get "tid"),
          words.first(ran, "total"),
          words.first(ran, "share")
        ),
        command = { "threads" },
      }
    end
    local waits = trace:narrow(trace.states, window):where "state == 'R' or state == 'R+'"
    local longest = waits:where("dur == $most and dur > 0", { most = waits:value "max(dur)" or 0 })
    if #longest > 0 then
      local wait = longest:record()
      local from, to = words.typed_time(trace, wait.ts), words.typed_time(trace, wait.ts + wait.dur)
      say {
        ("The longest wait for a CPU was %s, by %s at %s."):format(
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
