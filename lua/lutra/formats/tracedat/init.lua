-- The recordings of trace-cmd.
local lutra = require "lutra"
local magic = require "lutra.formats.common.magic"

return lutra.format {
  summary = "trace-cmd's trace.dat, versions 6 and 7",
  binary = true,
  detect = function(source)
    return magic.kind_of(source) == "tracedat"
  end,
  module = "lutra.formats.tracedat.tables",
}
