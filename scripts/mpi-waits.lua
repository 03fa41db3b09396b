local lutra = require "lutra"
local mpi_waits = require "lutra.analyses.mpi_waits"

---@class lutra.MpiWaitsOptions: lutra.Options
---@field longest? boolean

local UNKNOWN = "human|or unknown"
local FILTERS = { late_sender = UNKNOWN, late_receiver = UNKNOWN, collective_wait = UNKNOWN }

return lutra.command {
  summary = "How long MPI ranks wait for each other: late senders, late receivers and collectives",
  group = "waits",
  description = "A wait's peer is the rank that it waits for. "
    .. "--where and --by can use each wait's ts, dur, rank, kind, call, peer and location.",
  needs = {
    "mpi_calls",
    "mpi_messages",
    may_be_empty = true,
    instead = "this needs the times of MPI calls, so record with smpirun -trace, and not -trace-ti",
  },
  common = { "from", "to", "where", "sort", "top" },
  answer_columns = { "late_sender", "late_receiver", "collective_wait" },
  options = {
    {
      "--by",
      type = "columns",
      value = "COLUMNS",
      help = "group by these columns, such as peer,call (default: rank)",
    },
    { "--longest", type = "flag", help = "list single waits, the longest first" },
  },
  ---@param options lutra.MpiWaitsOptions
  run = function(trace, options)
    if options.longest and options.by then
      lutra.fail("give only one of --longest and --by", 2)
    elseif options.longest then
      return mpi_waits.each(trace, options):listed(options)
    end
    local rows = mpi_waits.of(trace, options):listed(options)
    return rows, function(file)
      rows:write(file, "table", FILTERS)
    end
  end,
}
