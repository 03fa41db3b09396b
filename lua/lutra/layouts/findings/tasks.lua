-- FFRT's tasks that were starved.
local words = require "lutra.layouts.findings.words"

return {
  needs = {
    tasks = { "pid", "gid", "submit", "start", "done" },
    task_spans = { "state", "dur", "label" },
  },
  find = function(trace, scope, say)
    local window = trace:window(scope)
    local waits =
      trace:narrow(trace.task_spans, window):where("state == 'waiting' and dur"):sort "-dur"
    if #waits > 0 then
      local wait = waits:record()
      say {
        ("The task that waited longest to start was %s in %s: %s."):format(
          words.name(wait.label),
          words.process(trace, wait.pid),
          words.first(waits, "dur")
        ),
        command = { "why", "--task", ("%s:%s"):format(wait.pid, wait.gid) },
      }
    end
    local submitted = trace:narrow(trace.tasks:with "ts = submit", window)
    local starved = submitted:value "count(not start and not done)"
    if starved > 0 then
      say {
        ("Of %s, %d did not start before the trace ended."):format(
          words.count(#submitted, "task"),
          starved
        ),
        command = { "ffrt-tasks", "--show", "unfinished" },
      }
    end
  end,
}
