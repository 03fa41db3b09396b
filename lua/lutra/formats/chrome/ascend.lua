-- What Ascend's timeline leaves to the files around it: its rank, its device, its groups of ranks, and its memory.
local groups = require "lutra.formats.common.ascend.groups"
local hccl = require "lutra.formats.common.ascend.hccl"
local kinds = require "lutra.formats.chrome.kinds"
local lutra = require "lutra"
local places = require "lutra.formats.common.place"
local profile = require "lutra.formats.common.ascend.profile"
local summaries = require "lutra.formats.common.ascend.summaries"

local ascend = { memory = summaries.memory }

---@type fun(trace: lutra.Trace): lutra.JobPlace
ascend.place = lutra.cached(function(trace)
  return places.by_groups(profile.rank(trace), profile.world_size(trace), groups.sizes(trace))
end)

---@param trace lutra.Trace
---@return boolean # whether Ascend's profiler wrote it
function ascend.is(trace)
  for _, producer in ipairs(kinds.of(trace).producers) do
    if producer.ascend_folder then
      return true
    end
  end
  return false
end

---The id of a device's process may be the program's pid * 1024, plus 32 times a place in the list, plus the device.
---Where no process has that pid, the id is of another kind, and the files around must tell.
---@param trace lutra.Trace
---@param rows lutra.Table # process, and the `device` if a label names it
---@return lutra.Table # with a `device` in every row
function ascend.with_devices(trace, rows)
  local ids =
    rows:select "pid = if not match(tostring(process), '%D') then tonumber(sub(tostring(process), 1, 15)) end"
  local programs = ids:where("pid > 0"):group("program = pid", "is_known = true")
  local by_id = ids:with("program = pid // 1024"):join(programs, "program")
  local stated = summaries.device(trace) or profile.of_msprof(trace).device or 0
  return rows
    :beside(
      by_id:select({ "own = if is_known then pid % 32 else $stated end" }, { stated = stated })
    )
    :with("device = device or tostring(own)")
end

local ARGS =
  lutra.json { { "count", "int" }, "data_type", { "group_size", "int", key = "rank_size" } }

---@param trace lutra.Trace
---@param rows lutra.Table # name, args
---@return lutra.Table # collective, collective_id, group, group_size, and the `message` size
function ascend.collectives(trace, rows)
  local listed = summaries.collectives(trace, profile.beside(trace, "communication.json"))
  -- A name has only the last digits of its group, so two groups may share one.
  local named = listed:group("name", { "group = first(group)", "groups = count_distinct(group)" })
  rows = rows:match("args", ARGS):join(named:where("groups == 1"):drop "groups", "name")
  return hccl.described(groups.with_sizes(rows, groups.sizes(trace))):rename { message = "bytes" }
end

return ascend
