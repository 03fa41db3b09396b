local devices = require "lutra.analyses.devices"
local lutra = require "lutra"

---@class lutra.DevicesOptions: lutra.Options
---@field others string[]

return lutra.command {
  summary = "How busy each accelerator was, and whether compute hides communication",
  group = "waits",
  description = "Give the traces of all ranks of a job to get a row for each rank, and to find a straggler.",
  needs = devices.NEEDS,
  common = { "from", "to", "where", "sort", top = 0 },
  -- stylua: ignore
  answer_columns = {
    "window", "busy", "idle", "compute", "communication", "overlap", "copy", "busy_share", "overlap_share",
    "span", "not_traced", "trace", "straggler", "wait",
  },
  options = {
    { "others", many = true, value = "TRACE", help = "the traces of the other ranks" },
    {
      "--by",
      choices = { "device", "step", "stream", "rank" },
      default = "device",
      help = "group by this",
    },
  },
  ---@param options lutra.DevicesOptions
  run = function(trace, options)
    if #options.others > 0 then
      return devices.across_ranks({ trace, table.unpack(options.others) }, options):listed(options)
    end
    return devices.use(trace, options):listed(options)
  end,
}
