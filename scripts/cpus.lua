local lutra = require "lutra"
local threads = require "lutra.models.kernel.threads"

---The mean in kHz, over the time for which it is known.
---@param trace lutra.Trace
---@param window lutra.Window
---@return lutra.Table
local function frequencies(trace, window)
  local changes = trace.counters
    :ensure("cpu")
    :where("name == 'cpu_frequency'")
    :over("cpu", { dur = "max((next(ts) or $to) - ts, 0)" }, window)
  return trace
    :narrow(changes, window)
    :group("cpu", { frequency = "round(sum(1.0 * value * dur) / sum(dur))" })
end

---Every CPU with any event. With --where, only those on which it holds at some time.
---@param trace lutra.Trace
---@param condition? string
---@return lutra.Table
local function cpus_of(trace, condition)
  if condition then
    return threads.narrowed(trace, trace.sched, { where = condition }):group "cpu"
  end
  local has_events = trace:has "events" and trace.events:has "cpu"
  return (has_events and trace.events or trace.sched):group("cpu"):where "cpu"
end

return lutra.command {
  summary = "Each CPU's time: busy, idle and not traced, and its frequency",
  description = "--where chooses the threads that count as busy: it sees the columns of sched, name and pid.",
  needs = { "sched" },
  common = { "from", "to", "where", "top" },
  run = function(trace, options)
    local sched, span, asked = trace.sched, trace:span(), trace:window(options)
    local window = { from = asked.from or span:get "first", to = asked.to or span:get "last" }
    window.length = math.max(window.to - window.from, 0)
    local traced = trace
      :narrow(sched, asked)
      :group("cpu", { traced = "sum(dur)", idle = "sum(tid == 0 and dur)" })
    local busy =
      threads.narrowed(trace, sched, options):group("cpu", { busy = "sum(tid ~= 0 and dur)" })
    local rows = cpus_of(trace, options.where)
      :join(traced, "cpu")
      :join(busy, "cpu")
      :join(frequencies(trace, window), "cpu")
      :sort("cpu")
      :select({
        "cpu",
        "busy = busy or 0",
        "idle = idle or 0",
        "not_traced = $length - (traced or 0)",
        "frequency",
        "use = traced > 0 and percent(100 * (busy / $length))",
      }, window)
      :top(options.top)
    return rows,
      function(file)
        rows:write(file, "table", { frequency = "ms.3|suffix  GHz", use = "human|or not traced" })
      end
  end,
}
