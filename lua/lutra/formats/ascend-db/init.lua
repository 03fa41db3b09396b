-- The SQLite database that Ascend's profilers export, and the folders that they leave.
local lutra = require "lutra"

return lutra.format {
  summary = "The database of Ascend's profilers, and their folders of ranks",
  binary = true,
  detect = function(source)
    if source:bytes(1, 16) ~= "SQLite format 3\0" then
      return false
    end
    return require("lutra.formats.ascend-db.reading").is_profile(lutra.sqlite(source))
  end,
  rank = function(trace)
    local place = require("lutra.formats.ascend-db.job").place(trace)
    return place.rank, place.world_size, place.least_size
  end,
  select_files = function(paths)
    return require("lutra.formats.common.ascend.folders").select(paths)
  end,
  module = "lutra.formats.ascend-db.tables",
}
