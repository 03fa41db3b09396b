-- The summaries that torch_npu's profiler leaves, for a rank that has no timeline.
local lutra = require "lutra"

return lutra.format {
  summary = "The summaries of Ascend's profiler: communication.json and kernel_details.csv",
  detect = function(source)
    local head = source:bytes(1, 1024)
    if head:find '^%s*{%s*"step%d*"%s*:%s*{%s*"[cp]' then
      return head:find '"collective"%s*:%s*{' ~= nil or head:find '"p2p"%s*:%s*{' ~= nil
    end
    head = head:lower()
    return head:find "accelerator core" ~= nil and head:find "start time%(us%)" ~= nil
  end,
  rank = function(trace)
    local place = require("lutra.formats.ascend-summary.work").place(trace)
    return place.rank, place.world_size, place.least_size
  end,
  module = "lutra.formats.ascend-summary.tables",
}
