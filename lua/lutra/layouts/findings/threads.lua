-- The thread that ran the most, and the one that waited longest for a CPU.
local coverage = require "lutra.analyses.coverage"
local interruptions = require "lutra.layouts.findings.interruptions"
local needs = require "lutra.layouts.needs"
local summary = require "lutra.analyses.summary"
local words = require "lutra.layouts.findings.words"

---A thread keeps its CPU while an interrupt handler runs there, but that time is not its own.
---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Table # each thread's `total` and `share` without its time in `handlers`; the most first
local function own_times(trace, window)
  local ran = summary.busiest_threads(trace, window):with "handlers = zero(running)"
  if needs.has_rows(trace, "irqs") and trace:has "sched" then
    ran = ran:drop("handlers"):join(interruptions(trace, window), "tid")
  end
  return ran
    :with("own = running - (handlers or zero(running))")
    :where("own > 0")
    :rank("tid", "own", { "handlers = sum(handlers)" })
end

---@type lutra.Finder
return {
  needs = { states = { "ts", "tid", "state", "dur" } },
  find = function(trace, scope, say)
    local window = trace:window(scope)
    local ran = own_times(trace, window)
    local is_partial = #trace:narrow(coverage.gaps(trace), window) > 0
    local among_runs, among_waits = "", ""
    if is_partial then
      among_runs = " in what was recorded"
    end
    if is_partial or trace:has_problem "missing_switches" then
      among_waits = " whose length is known"
    end
    if #ran > 0 then
      local text = "The thread that ran the most%s was %s: %s, or %s of all running time."
      if (ran:get "handlers" or 0) > 0 then
        text = ("%s Interrupt handlers had its CPU for another %s."):format(
          text,
          words.first(ran, "handlers")
        )
      end
      say {
        text:format(
          among_runs,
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
      say {
        ("The longest wait for a CPU%s was %s, by %s at %s."):format(
          among_waits,
          words.first(longest, "dur"),
          words.thread(trace, wait.tid),
          words.since_start(trace, wait.ts)
        ),
        command = words.why_command(trace, wait),
        is_of_whole = true,
        moment = {
          title = "The longest wait for a CPU",
          ts = wait.ts,
          dur = wait.dur,
          tid = wait.tid,
        },
      }
    end
  end,
}
