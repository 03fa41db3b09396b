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
    "count", "transfer", "wait", "bus_bandwidth", "bandwidth", "total", "complete", "straggler",
    "last_rank", "members",
  },
  options = {
    { "others", many = true, value = "TRACE", help = "the traces of the other ranks" },
    {
      "--by",
      choices = collectives.ROWS,
      default = "op",
      help = "a row for each operation and size, rank, step and rank, or single call; or for the unmatched kernels",
    },
  },
  ---@param options lutra.DevicesOptions
  run = function(trace, options)
    local traces = trace ---@type lutra.Trace|lutra.TraceOrPath[]
    if #options.others > 0 then
      traces = { trace, table.unpack(options.others) }
    end
    local rows, unmatched = collectives.list(traces, options)
    if #rows > 0 or #unmatched == 0 then
      return rows:listed(options)
    end
    return rows:listed(options),
      function(file)
        file:write "No collective can be matched across ranks, so these have no wait or transfer\n"
        unmatched:with_note(rows:notes()):write(file)
      end
  end,
}
