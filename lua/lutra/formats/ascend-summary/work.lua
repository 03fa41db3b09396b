-- A rank's work, put together from communication.json and kernel_details.csv. Either may be absent.
local groups = require "lutra.formats.common.ascend.groups"
local hccl = require "lutra.formats.common.ascend.hccl"
local lutra = require "lutra"
local places = require "lutra.formats.common.place"
local profile = require "lutra.formats.common.ascend.profile"
local summaries = require "lutra.formats.common.ascend.summaries"

local work = {}

---@type fun(trace: lutra.Trace): lutra.JobPlace
work.place = lutra.cached(function(trace)
  return places.by_groups(profile.rank(trace), profile.world_size(trace), groups.sizes(trace))
end)

---@class lutra.AscendSummaries
---@field rows lutra.Table # the work
---@field names string[] # of the files that were read
---@field has_kernels boolean
---@field is_whole boolean

-- In nanoseconds. The sum of any two times below this fits in 64 bits.
local LATEST = 1 << 62

---The CSV has the exact start of a collective, and the JSON its group.
---@param kernels lutra.Table
---@param collectives lutra.Table
---@return lutra.Table
local function collectives_of(kernels, collectives)
  local listed = kernels:where(hccl.IS_COLLECTIVE):select("ts", "dur", "name", "step")
  local function numbered(rows)
    return rows:sort("ts"):over("name", "turn = count()")
  end
  local keys = { "name", "turn" }
  listed, collectives = numbered(listed), numbered(collectives)
  return listed
    :join(collectives:select("name", "turn", "group"), keys)
    :concat(collectives:anti_join(listed, keys))
    :drop "turn"
end

---@type fun(trace: lutra.Trace): lutra.AscendSummaries
work.read = lutra.cached(function(trace)
  local json, csv = profile.beside(trace, "communication.json"), trace.source ---@type lutra.Source?, lutra.Source?
  if trace.source:bytes(1, 1024):find "^%s*{" then
    json, csv = trace.source, profile.beside(trace, "kernel_details.csv")
  end
  local kernels, has_all_kernels = summaries.kernels(trace, csv)
  local listed, has_all_collectives = summaries.collectives(trace, json)
  local collectives = groups.with_sizes(collectives_of(kernels, listed), groups.sizes(trace))
  local compute = kernels
    :where(("name and not (%s or core in {'HCCL', 'COMMUNICATION'})"):format(hccl.IS_COLLECTIVE))
    :select("ts", "dur", "name", "category", "step", "stream", "kind = 'compute'")
  local all = compute:concat(
    collectives
      :select("ts", "dur", "name", "step", "kind = 'communication'")
      :beside(hccl.described(collectives))
  )
  local rows =
    all:where("ts > 0 and ts < $latest and dur >= 0 and dur < $latest", { latest = LATEST })
  local unusable = #all - #rows + kernels:value "count(not name)"
  trace:report {
    kind = "unusable_work",
    message = "kernels and collectives left out because they have no name or no usable time",
    count = unusable,
  }
  if #rows == 0 then
    lutra.fail(trace.name .. " has no kernel or collective whose name and times can be read")
  end
  local names = {}
  for _, source in pairs { json, csv } do
    table.insert(names, source.name:match "[^/]*$")
  end
  local device = kernels:value "first(device)" or summaries.device(trace)
  return {
    rows = rows:sort("ts"):with("device = $device", { device = device or "unknown" }),
    names = names,
    has_kernels = #compute > 0,
    is_whole = has_all_kernels and has_all_collectives and unusable == 0,
  }
end)

return work
