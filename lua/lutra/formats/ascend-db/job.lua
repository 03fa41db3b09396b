-- Where a database stands in its job: its rank, its device, and its groups of ranks.
local cjson = require "cjson.safe"
local groups = require "lutra.formats.common.ascend.groups"
local hccl = require "lutra.formats.common.ascend.hccl"
local lutra = require "lutra"
local places = require "lutra.formats.common.place"
local profile = require "lutra.formats.common.ascend.profile"
local reading = require "lutra.formats.ascend-db.reading"

local job = {}

---The profiler keeps the members of profiler_metadata.json here too.
---@param trace lutra.Trace
---@param name string
---@return string
local function metadata(trace, name)
  return reading
    .rows(trace, "metadata")
    :where("name == $name", { name = name })
    :value "first(value)" or ""
end

---@param trace lutra.Trace
---@param rows lutra.Table # with a `group` that is the id of its name
---@return lutra.Table # in which that is its hash
function job.with_groups(trace, rows)
  return reading.with_texts(trace, rows, "group"):map("group", "group:text", hccl.group_of)
end

---@param sizes table<string, integer>
---@param rows lutra.Table # group, size
local function add_sizes(sizes, rows)
  for _, group, size in rows:where("group and size > 0"):rows("group", "size") do
    sizes[group] = size
  end
end

---A group's size is stated, or follows from its listed ranks, or is one more than its largest peer.
---@type fun(trace: lutra.Trace): table<string, integer>
job.group_sizes = lutra.cached(function(trace)
  local sizes = {}
  local peers =
    reading
      .rows(trace, "transfers")
      :group("group", "size = max(if peer < $none then peer end) + 1", { none = hccl.NO_PEER })
  add_sizes(sizes, job.with_groups(trace, peers))
  groups.add_metadata(trace, sizes)
  groups.add_listed(cjson.decode(metadata(trace, "parallel_group_info")), sizes)
  local stated = reading.rows(trace, "collectives"):group("group", "size = max(group_size)")
  add_sizes(sizes, job.with_groups(trace, stated))
  return sizes
end)

---@type fun(trace: lutra.Trace): lutra.JobPlace
job.place = lutra.cached(function(trace)
  local stated = reading.rows(trace, "ranks"):where("rank >= 0 and rank < 1 << 31"):group "rank"
  local rank = profile.rank(trace)
  if #stated == 1 then
    rank = stated:get "rank"
  end
  local size = metadata(trace, "distributed_args"):match '"world_size"%s*:%s*(%d+)'
  return places.by_groups(
    rank,
    math.tointeger(tonumber(size or "")) or profile.world_size(trace),
    job.group_sizes(trace)
  )
end)

---@param trace lutra.Trace
---@return integer|string # the device of whatever names none
function job.device(trace)
  return reading.rows(trace, "tasks"):value "first(device)"
    or reading.rows(trace, "ranks"):where("device >= 0"):value "first(device)"
    or reading.rows(trace, "npus"):value "first(device)"
    or "unknown"
end

return job
