-- The job folder of Huawei's Ascend NPU profiler.
local lutra = require "lutra"

return lutra.format {
  summary = "A job folder of the Ascend NPU's profiler",
  options = {
    { "--mhz", type = "number", value = "N", help = "ascend: the rate of the device's timer" },
  },
  detect_folder = function(path)
    local files = require "lutra.formats.ascend.files"
    return #files.find(path) > 0, files.LOOKED_FOR
  end,
  module = "lutra.formats.ascend.tables",
}
