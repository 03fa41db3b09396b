-- Where the time of an Ascend job's training steps goes. Means leave out the first step, which warms up.
local validate = require "lutra.analyses.common.validate"

local steps = {}

---@param trace lutra.Trace
local function need_steps(trace)
  validate.has_table(trace, "step_means", "training steps", "give the folder of an Ascend job")
end

local PARTS = { "interval", "forward_backward", "tail" }

---@param trace lutra.Trace
---@return lutra.Table # its `steps`, with the time in `collectives`
function steps.each(trace)
  need_steps(trace)
  local keys = { "device", "step" }
  return trace.steps:join(trace.collectives:group(keys, { collectives = "sum(dur)" }), keys)
end

---@param trace lutra.Trace
---@return lutra.Table # the mean of those figures, for each device
function steps.means(trace)
  local in_collectives =
    steps.each(trace):where("step > 1"):group("device", { collectives = "mean(collectives)" })
  return trace.step_means:drop("steps"):join(in_collectives, "device")
end

---A row for each part of the mean step, and for each collective in it.
---@param trace lutra.Trace
---@return lutra.Table # device, part, mean, share
function steps.mean_parts(trace)
  need_steps(trace)
  local means = trace.step_means
  local rows = means:select("device", "part = 'total'", "mean = total")
  for _, part in ipairs(PARTS) do
    rows =
      rows:concat(means:select({ "device", "part = $part", "mean = " .. part }, { part = part }))
  end
  local collectives = trace.collectives
    :where("step > 1")
    :group({ "device", "stream", "number" }, { mean = "mean(dur)" })
    :select("device", "part = 'collective ' .. number .. ' on stream ' .. stream", "mean")
  return rows
    :concat(collectives)
    :join(means:select("device", "total"), "device")
    :select("device", "part", "mean", "share = percent(100 * (mean / total))")
    :sort "device"
end

return steps
