local lutra = require "lutra"

local PARTS = { "interval", "forward_backward", "tail" }

---A row for each part of the mean step, and for each collective in it.
---@param trace lutra.Trace
---@return lutra.Table
local function mean_parts(trace)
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

return lutra.command {
  summary = "Ascend: where each training step's time goes, and the mean step",
  group = "time",
  description = "Means leave out the first step. In csv and json, a row with no step is the mean.",
  input = { name = "JOB_DIR", help = "the job's folder" },
  needs = {
    "steps",
    instead = "try lutra devices --by step",
    what = "complete training step",
    remedy = "capture whole steps, with the profiler's step or training trace on",
  },
  common = { "from", "to", "where", "sort", top = 0 },
  answer_columns = {},
  run = function(trace, options)
    local in_collectives = trace.collectives:group(
      { "device", "step" },
      { collectives = "sum(dur)" }
    )
    local all = trace.steps:join(in_collectives, { "device", "step" })
    local mean_collectives =
      all:where("step > 1"):group("device", { collectives = "mean(collectives)" })
    local means = trace.step_means:drop("steps"):join(mean_collectives, "device")
    local steps = trace:narrow(all, options):drop("ts"):arranged(options)
    local is_part = #steps < #all and #means > 0
    local shown =
      steps:with_note(is_part and "The mean is of the whole job." or nil):top(options.top)
    return shown:concat(means):with_note(shown:notes()),
      function(file)
        if #means > 0 then
          file:write "The mean step, leaving out the first\n"
          mean_parts(trace):write(file, "table", { share = ".2|suffix %" })
          file:write "\nEach step\n"
        end
        shown:write(file)
      end
  end,
}
