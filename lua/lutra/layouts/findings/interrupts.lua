-- Interrupt handlers, if they took more of the CPUs than all threads did.
local interruptions = require "lutra.layouts.findings.interruptions"
local interrupts = require "lutra.analyses.interrupts"
local words = require "lutra.layouts.findings.words"

---@type lutra.Finder
return {
  needs = { sched = { "ts", "dur", "cpu", "tid" }, irqs = { "ts", "dur", "cpu" } },
  find = function(trace, scope, say)
    if #trace.irqs == 0 then
      return
    end
    local handled = interrupts.times(trace, scope)
    local window = trace:window(scope)
    local taken = interruptions(trace, window)
    local threads = trace:narrow(trace.sched, window):group(
      {},
      "total = (sum(if tid ~= 0 then dur end) or 0) - $taken",
      { taken = taken:value "sum(if tid ~= 0 then handlers end) or 0" }
    )
    -- The two can be compared only where it is known which threads ran.
    if taken:value "sum(handlers) or 0" <= threads:get "total" then
      return
    end
    local handlers = handled:rank("handler", "dur", { "runs = count_distinct(run)" })
    local text = "Interrupt handlers ran for %s, which is more than the %s of all threads. "
      .. "The %s took the most: %s in %s."
    say {
      text:format(
        words.first(handled:group({}, "total = sum(dur)"), "total"),
        words.first(threads, "total"),
        handlers:get "handler",
        words.first(handlers, "total"),
        words.count(handlers:get "runs", "run")
      ),
      command = { "cpus", "--by", "handler" },
    }
  end,
}
