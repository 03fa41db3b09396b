-- A lane for each CPU: when it ran a thread or a handler, and which thread.
local interrupts = require "lutra.analyses.interrupts"
local kernel = require "lutra.models.kernel.threads"

---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.LaneSource
return function(trace, options)
  local window = trace:window(options)
  local all = trace:need("sched"):with "key = cpu"
  local sched = trace:overlapping(all:where "dur", window)
  local chosen = kernel
    .narrowed(trace, trace:owned_by(sched, options), { where = options.where })
    :where "tid ~= 0"
  local recorded = trace:optional("coverage", "cpu"):concat(all:group "cpu")
  local lanes = recorded
    :where("cpu")
    :group("cpu")
    :sort("cpu")
    :join(trace:narrow(chosen, window):group("cpu", "weight = sum(dur)"), "cpu")
  local runs = chosen:select("ts", "dur", "key", "tid")
  return {
    lanes = lanes:with { "key = cpu", "label = 'CPU ' .. cpu" },
    layers = {
      interrupts.times(trace):with { "key = cpu", "state = 'interrupt'" },
      runs:with "state = 'running'",
      sched:with "state = if tid == 0 then 'idle' else 'not chosen' end",
    },
    names = runs:per("tid", function(tids)
      return kernel.labels(trace, tids):select "name = label"
    end),
    is_complete = true,
  }
end
