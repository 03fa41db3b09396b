-- The time that interrupt handlers take.
local handlers = require "lutra.models.kernel.handlers"

local interrupts = {}

---Where a hard interrupt comes during a softirq, the time is the hard interrupt's alone.
---@param trace lutra.Trace
---@param options? lutra.Selection # its window
---@return lutra.Table # ts, dur, cpu, kind, irq, name, handler and `run`; no two overlap on a CPU
function interrupts.times(trace, options)
  return trace:narrow(handlers.own_times(trace), trace:window(options or {}))
end

---@param trace lutra.Trace
---@return string? # how many runs are left out
function interrupts.note_on_ends(trace)
  local unknown = #trace:optional("irqs", "dur"):where "not dur"
  if unknown > 0 then
    return ("Runs of handlers whose end is unknown are left out: %d."):format(unknown)
  end
end

---@param trace lutra.Trace
---@param options? lutra.Options # `where` sees the columns of `irqs`
---@return lutra.Table # kind, irq, name, count, total, mean, max, share; the most time first
function interrupts.by_handler(trace, options)
  options = options or {}
  trace:need(
    handlers.runs(trace),
    "interrupt handlers",
    "record the entries and exits of irq_handler and softirq: the category irq"
  )
  local chosen = trace:narrow(handlers.runs(trace):with "run = row()", { where = options.where })
  local times = interrupts.times(trace, options):semi_join(chosen, "run")
  local rows = trace
    :in_buckets(times, options.every)
    :group({ "bucket", "kind", "irq", "name", "run" }, "dur = sum(dur)")
    :group(
      { "bucket", "kind", "irq", "name" },
      { "count = count()", "total = sum(dur)", "mean = mean(dur)", "max = max(dur)" }
    )
    :over("bucket", "share = percent(100 * (total / whole(sum(total))))")
    :sort("-total", "kind", "irq")
  if not options.every then
    rows = rows:drop "bucket"
  end
  return rows:with_note(interrupts.note_on_ends(trace))
end

return interrupts
