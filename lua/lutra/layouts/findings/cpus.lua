-- Which CPU was the busiest, and when.
local windows = require "lutra.models.common.windows"
local words = require "lutra.layouts.findings.words"

local PARTS = 10

return {
  needs = { sched = { "ts", "dur", "cpu", "tid" } },
  find = function(trace, scope, say)
    local window = trace:window(scope)
    local busy = trace:narrow(trace.sched, window):where "tid ~= 0 and dur > 0"
    local cpus = busy:rank("cpu", "dur")
    if #cpus == 0 then
      return
    end
    local from, length = windows.within_trace(trace, scope)
    local values = { cpu = cpus:get "cpu", from = from }
    local width = (length + PARTS - 1) // PARTS
    local stays =
      busy:where("cpu == $cpu", values):select({ "ts = number(ts - $from)", "dur" }, values)
    local peak = stays:buckets(width):rank("bucket", "dur"):record()
    say {
      ("CPU %d was the busiest: it ran threads for %s, or %s of the time. It was busiest from %s to %s, at %s."):format(
        values.cpu,
        words.first(cpus, "total"),
        words.share(cpus:get "total", length),
        words.since_start(trace, from + peak.bucket),
        words.since_start(trace, from + math.min(peak.bucket + width, length)),
        words.share(peak.total, math.min(width, length - peak.bucket))
      ),
      command = { "cpus", "--sort", "busy" },
    }
  end,
}
