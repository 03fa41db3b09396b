-- The recordings of Linux perf, Android's simpleperf and OpenHarmony's hiperf.
local lfs = require "lfs"
local lutra = require "lutra"
local magic = require "lutra.formats.common.magic"

return lutra.format {
  summary = "perf.data of Linux perf, simpleperf and hiperf",
  binary = true,
  detect = function(source)
    return magic.kind_of(source) == "perf"
  end,
  -- What perf record --threads writes is recognised only to say how to convert it.
  detect_folder = function(path)
    return lfs.attributes(path .. "/data.0", "mode") == "file"
      and lfs.attributes(path .. "/data", "mode") == "file"
  end,
  options = require("lutra.formats.common.symbols").OPTIONS,
  module = "lutra.formats.perf.tables",
}
