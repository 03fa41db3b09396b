-- Perfetto's protobuf traces, as Android, Chrome and Perfetto's SDK record them.
local lutra = require "lutra"
local magic = require "lutra.formats.common.magic"

return lutra.format {
  summary = "Perfetto's protobuf: the kernel's events, markers, and programs' TrackEvents",
  binary = true,
  detect = function(source)
    local kind = magic.kind_of(source)
    return kind == "perfetto" or kind == "xspace"
  end,
  open = function(trace)
    if magic.kind_of(trace.source) == "xspace" then
      local problem = "%s is an XPlane profile of JAX or TensorFlow, which lutra does not read; "
        .. "give the trace.json.gz that their profiler can write beside it"
      lutra.fail(problem:format(trace.name))
    end
  end,
  module = "lutra.formats.perfetto.tables",
}
