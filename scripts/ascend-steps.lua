local lutra = require "lutra"
local steps = require "lutra.analyses.ascend.steps"

return lutra.command {
  summary = "Ascend: where each training step's time goes, and the mean step",
  group = "time",
  description = "Means leave out the first step. In CSV and JSON, the row with no step is the mean.",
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
    local all, means = steps.each(trace), steps.means(trace)
    local chosen = trace:narrow(all, options):drop("ts"):arranged(options)
    if #chosen < #all and #means > 0 then
      chosen = chosen:with_note "The mean is of the whole job."
    end
    local shown = chosen:top(options.top)
    return shown:concat(means):with_note(shown:notes()),
      function(file)
        if #means > 0 then
          file:write "The mean step, leaving out the first\n"
          steps.mean_parts(trace):write(file, "table", { share = ".2|suffix %" })
          file:write "\nEach step\n"
        end
        shown:write(file)
      end
  end,
}
