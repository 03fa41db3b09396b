-- SimGrid's time-independent traces of MPI programs: what each rank did, with no clock.
local list = require "lutra.formats.simgrid.list"
local lutra = require "lutra"

return lutra.format {
  summary = "SimGrid's time-independent MPI traces, old and new",
  detect = list.certainty,
  options = {
    {
      "--dialect",
      choices = { "old", "new" },
      help = "SimGrid: the trace's format, if its lines fit both",
    },
  },
  module = "lutra.formats.simgrid.tables",
}
