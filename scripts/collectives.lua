local collectives = require "lutra.analyses.collectives"
local devices = require "lutra.analyses.devices"
local lutra = require "lutra"

return lutra.command {
  summary = "A job's collectives: their sizes, waits, transfers and bandwidths",
  group = "waits",
  description = "Give a job's folder, or the traces of all its ranks. A collective is listed whole "
    .. "if the window and --where choose its kernel on any rank. A row of a rank has only its chosen kernels.",
  needs = devices.NEEDS,
  common = { "from", "to", "where", "sort", top = 0 },
  -- stylua: ignore
  answer_columns = {
    "op", "size", "count", "transfer", "wait", "bus_bandwidth", "bandwidth", "total", "complete", "straggler",
    "last_rank", "members",
  },
  options = {
    { "others", many = true, value = "TRACE", help = "the traces of the other ranks" },
    {
      "--by",
      choices = collectives.ROWS,
      default = "op",
      help = "a row for each operation and size, rank, step and rank, or single call",
    },
  },
  ---@param options lutra.DevicesOptions
  run = function(trace, options)
    if #options.others > 0 then
      return collectives.list({ trace, table.unpack(options.others) }, options):listed(options)
    end
    return collectives.list(trace, options):listed(options)
  end,
}
