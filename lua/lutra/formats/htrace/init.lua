-- The protobuf traces of OpenHarmony's hiprofiler.
local lutra = require "lutra"
local magic = require "lutra.formats.common.magic"

return lutra.format {
  summary = "hiprofiler's .htrace from OpenHarmony: the kernel's events, FFRT's tasks and memory",
  binary = true,
  detect = function(source)
    return magic.kind_of(source) == "hiprofiler"
  end,
  open = function(trace)
    require("lutra.formats.htrace.sections").refuse_others(trace.source)
  end,
  module = "lutra.formats.htrace.tables",
}
