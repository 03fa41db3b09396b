-- The raw captures of OpenHarmony's hitrace.
local lutra = require "lutra"
local magic = require "lutra.formats.common.magic"

return lutra.format {
  summary = "hitrace's raw .sys captures from OpenHarmony and HarmonyOS, with FFRT's tasks",
  binary = true,
  detect = function(source)
    return magic.kind_of(source) == "hitrace"
  end,
  open = function(trace)
    require("lutra.formats.hitrace.segments").refuse_others(trace.source)
  end,
  module = "lutra.formats.hitrace.tables",
}
