-- The job folder of Huawei's Ascend NPU profiler.
local lutra = require "lutra"

return lutra.format {
  summary = "A job folder of the Ascend NPU's profiler",
  options = {
    { "--mhz", type = "number", value = "N", help = "ascend: the rate of the device's timer" },
  },
  detect_folder = function(path)
    local files = require "lutra.formats.ascend.files"
    if #files.find(path) == 0 then
      return false, files.LOOKED_FOR
    end
    -- What the profiler exports from these records tells more than they do.
    local exports = require("lutra.formats.common.ascend.folders").select(lutra.files(path, 4, {}))
    if #exports > 0 then
      return 0.1, files.LOOKED_FOR
    end
    return true, files.LOOKED_FOR
  end,
  module = "lutra.formats.ascend.tables",
}
