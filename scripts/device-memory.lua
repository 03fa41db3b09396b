local lutra = require "lutra"
local memory = require "lutra.analyses.devices.memory"

return lutra.command {
  summary = "The peak of each accelerator's memory, and the operator that reached it",
  group = "time",
  description = "The table counters has the memory over time, and the table device_memory has each change.",
  needs = memory.NEEDS,
  common = { "from", "to", "where", "sort", top = 0 },
  answer_columns = {},
  ---@param options lutra.Options
  run = function(trace, options)
    return memory.peaks(trace, options):listed(options)
  end,
}
