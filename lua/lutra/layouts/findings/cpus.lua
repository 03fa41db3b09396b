-- Which CPU was the busiest, and when, if one stands out.
local coverage = require "lutra.analyses.coverage"
local words = require "lutra.layouts.findings.words"

local PARTS = 10

-- A CPU stands out if it is nearly always busy; or if it is busy for half the time, and twice as much as the next.
local SATURATED, BUSY, LEAD = 0.9, 0.5, 2

---@param cpus lutra.Table # by their busy time
---@param length integer
---@return boolean
local function stands_out(cpus, length)
  local totals = cpus:values "total"
  local busiest, second = totals[1], totals[2] or 0
  return busiest >= SATURATED * length or (busiest >= BUSY * length and busiest >= LEAD * second)
end

---@type lutra.Finder
return {
  needs = { sched = { "ts", "dur", "cpu", "tid" } },
  find = function(trace, scope, say)
    local window = trace:window(scope)
    local busy = trace:narrow(trace.sched, window):where "tid ~= 0 and dur > 0"
    local cpus = busy:rank("cpu", "dur")
    if #cpus == 0 or #trace:narrow(coverage.gaps(trace), window) > 0 then
      return
    end
    local traced = trace:narrow(trace:between(), window)
    local from, length = traced:value "first(ts)", traced:value "sum(dur) or 0"
    if not stands_out(cpus, length) then
      return
    end
    local values = { cpu = cpus:get "cpu", from = from }
    local width = (length + PARTS - 1) // PARTS
    local sched =
      busy:where("cpu == $cpu", values):select({ "ts = number(ts - $from)", "dur" }, values)
    local peak = sched:buckets(width):rank("bucket", "dur"):record()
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
      moment = {
        title = ("The busiest time of CPU %d"):format(values.cpu),
        ts = from + peak.bucket,
        dur = math.min(width, length - peak.bucket),
        cpu = values.cpu,
      },
    }
  end,
}
