-- The sizes of a job's groups of ranks, by the groups' hashes.
local cjson = require "cjson.safe"
local hccl = require "lutra.formats.common.ascend.hccl"
local lutra = require "lutra"
local profile = require "lutra.formats.common.ascend.profile"

local groups = {}

---@param value any
---@return table # the value, or else an empty table
local function members(value)
  if type(value) == "table" then
    return value
  end
  return {}
end

---@param trace lutra.Trace
---@param source? lutra.Source
---@return table
local function decoded(trace, source)
  local document = source and cjson.decode(source:text():bytes())
  if source and type(document) ~= "table" then
    trace:report {
      kind = "unread_groups",
      message = source.name .. " is damaged, so the sizes of groups may be unknown",
    }
  end
  return members(document)
end

---@param info any # the profiler's `parallel_group_info`
---@param sizes table<string, integer> # which gains those of its groups
function groups.add_listed(info, sizes)
  for name, group in pairs(members(info)) do
    local ranks = members(members(group).global_ranks)
    if #ranks > 0 then
      sizes[hccl.group_of(tostring(name))] = #ranks
    end
  end
end

---The matrix has a link "FROM-TO" for each pair of ranks that this one saw talk, under step, kind and "NAME@GROUP".
---@param matrix table
---@param sizes table<string, integer>
local function add_peers(matrix, sizes)
  for _, kinds in pairs(matrix) do
    for _, operations in pairs(members(kinds)) do
      for key, links in pairs(members(operations)) do
        local group = tostring(key):match "@(.+)"
        for link in pairs(members(links)) do
          local peer = math.tointeger(tonumber(tostring(link):match "^%d+%-(%d+)$" or ""))
          if group and peer and peer < hccl.NO_PEER then
            sizes[group] = math.max(sizes[group] or 0, peer + 1)
          end
        end
      end
    end
  end
end

---@param trace lutra.Trace
---@param sizes table<string, integer> # which gains those that profiler_metadata.json lists
function groups.add_metadata(trace, sizes)
  local metadata = decoded(trace, profile.file(trace, "profiler_metadata.json"))
  groups.add_listed(metadata.parallel_group_info, sizes)
end

---What the files beside a trace say: a group's listed ranks, or else one more than its largest peer.
---@type fun(trace: lutra.Trace): table<string, integer>
groups.sizes = lutra.cached(function(trace)
  local sizes = {}
  add_peers(decoded(trace, profile.beside(trace, "communication_matrix.json")), sizes)
  groups.add_metadata(trace, sizes)
  return sizes
end)

---@param rows lutra.Table # with `group`
---@param sizes table<string, integer>
---@return lutra.Table # with `group_size`, where the rows do not state it
function groups.with_sizes(rows, sizes)
  return rows
    :ensure("group_size")
    :map("group", "known_size:int", sizes)
    :with("group_size = if group_size > 0 then group_size else known_size end")
    :drop "known_size"
end

return groups
