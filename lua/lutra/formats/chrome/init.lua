-- Chrome's Trace Event JSON, as PyTorch, Ascend's tools, clang, Bazel, browsers and many others write it.
local lutra = require "lutra"
local start = require "lutra.formats.chrome.start"

return lutra.format {
  summary = "Chrome's JSON, from PyTorch, Ascend, clang, Bazel, browsers and lutra export",
  detect = function(source, surest)
    -- Many programs write this JSON, so a format for one of them wins as soon as it is half sure.
    if surest >= 0.5 then
      return 0
    end
    return start.certainty(source)
  end,
  rank = function(trace)
    local place = require("lutra.formats.chrome.devices").place_in_job(trace)
    return place.rank, place.world_size, place.least_size
  end,
  module = "lutra.formats.chrome.tables",
}
