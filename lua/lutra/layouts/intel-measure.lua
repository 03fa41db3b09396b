-- The table of `lutra intel-measure`. The columns are those that scripts/intel-measure.lua prepares.
local lutra = require "lutra"

local HEADER = "frame,cmdbuf,rp,idx,event,count,vs,fs,cs,gap_us,time_us"
local ROW =
  "{frame},{batch},{pass_number},{idx},{event|csv},{count|or 0},{vs|csv},{fs|csv},{cs|csv},{gap|us.3},{dur|us.3}"

return {
  plain = lutra.template { ROW .. "\n", before = HEADER .. "\n" },
  verbose = lutra.template {
    "{ts|ns},{stop|ns}," .. ROW .. ",{details|csv}\n",
    before = "start_ts,end_ts," .. HEADER .. ",details\n",
  },
}
