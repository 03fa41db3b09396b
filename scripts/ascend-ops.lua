local lutra = require "lutra"
local operators = require "lutra.analyses.ascend.operators"

---Text output has the ratios in the counters' place.
---@param rows lutra.Table
---@return lutra.Table
local function without_counters(rows)
  local shown = rows
  for index = 1, 8 do
    shown = shown:drop("counter" .. index)
  end
  return shown:with_note(rows:notes())
end

return lutra.command {
  summary = "Ascend: time by operator or operator type, with AI core counters",
  group = "time",
  description = "An operator's time is the mean of its runs, and a type's is the sum of its operators' times. "
    .. "With --from or --to, only the runs that start in the window count, and counters are left out. "
    .. "--where can use the columns of the result.",
  input = { name = "JOB_DIR", help = "the job's folder" },
  needs = { "runs", instead = "try lutra top --kernels", "aicore", "op_types", may_be_empty = true },
  common = { "from", "to", "where", "sort", top = 0 },
  answer_columns = {},
  options = {
    {
      "--by",
      choices = { "type", "op", "task" },
      help = "group by this (default: type, or task if the operators have no names)",
    },
  },
  run = function(trace, options)
    local times, has_ratios = operators.times(trace, options)
    local rows = times:listed(options)
    return rows,
      function(file)
        local shown = rows
        if has_ratios then
          shown = without_counters(rows)
        end
        shown:write(file, "table", { share = ".2|suffix %" })
      end
  end,
}
