-- FFRT's tasks that were starved. One that waits for its own delay, or for other tasks, is not.
local coverage = require "lutra.analyses.coverage"
local words = require "lutra.layouts.findings.words"

-- A task that became ready just before the end has not had its chance.
local STARVED = { after = 10000000 }

---@param trace lutra.Trace
---@param wait { ts: integer, dur: integer, task: integer } # a phase
---@return lutra.Moment # with the task's phases, and the worker that ran it next
local function moment_of(trace, wait)
  local phases = trace.task_phases:where("task == $task", wait)
  return {
    title = "The longest wait for a worker",
    ts = wait.ts,
    dur = wait.dur,
    tid = phases:where("tid and ts >= $ts + $dur", wait):value "first(tid)",
    phases = phases,
  }
end

---@type lutra.Finder
return {
  needs = { tasks = { "pid", "gid", "ready", "start", "done" }, "task_phases" },
  find = function(trace, scope, say)
    if #trace.tasks == 0 then
      return
    end
    local window = trace:window(scope)
    local waits = trace:overlapping(trace.task_phases:where "phase == 'ready'", window):sort "-dur"
    if #waits > 0 then
      local wait = waits:record()
      say {
        ("The task that waited longest for a worker was %s in %s: %s."):format(
          words.name(wait.label),
          words.process(trace, wait.pid),
          words.first(waits, "dur")
        ),
        command = { "why", "--task", ("%s:%s"):format(wait.pid, wait.gid) },
        is_of_whole = true,
        moment = moment_of(trace, wait),
      }
    end
    local starved = trace
      :narrow(trace.tasks:with "ts = ready", window)
      :where("not start and not done")
      :with("waited = $last - number(ready)", trace:span():record())
      :value("count(waited > $after)", STARVED)
    if starved > 0 and #coverage.gaps(trace) == 0 then
      say {
        ("Of %s, %d became ready and did not start before the trace ended."):format(
          words.count(#trace.tasks, "task"),
          starved
        ),
        command = { "ffrt-tasks", "--show", "unfinished" },
      }
    end
  end,
}
