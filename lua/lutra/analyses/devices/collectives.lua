-- Collectives, matched across the ranks of a job, and how long each rank waited in them.
local collectives = {}

-- In these collectives, no rank finishes before all have entered.
local SYNCHRONIZING =
  { "allreduce", "allgather", "reducescatter", "alltoall", "barrier", "crossdevicereduce" }

---@param name string # of an operation, or of its kernel
---@return string?
local function synchronizing_op(name)
  local plain = name:lower():gsub("_", "")
  for _, op in ipairs(SYNCHRONIZING) do
    if plain:find(op, 1, true) then
      return op
    end
  end
end

---@param work lutra.Table # one rank's `device_work`
---@return lutra.Table # step, group, dur and `sync_op`; each is the `nth` of `in_all` in its step and group.
---Work in no step is left out
function collectives.of_rank(work)
  return work
    :where("kind == 'communication' and step")
    :sort("origin_ts", "ts")
    :select("step", "group", "dur", "op = collective or name")
    :drop("raw")
    :map("op", "sync_op:text", synchronizing_op)
    :over({ "step", "group" }, { "nth = count()", "in_all = whole(count())" })
    :drop "op"
end

local KEY = { "step", "group", "nth" }

---The least duration among the ranks is the transfer, and the rest of a rank's own is its wait. That needs no common
---clock. Where ranks differ in the operation, or in how many the group has in the step, nothing is matched.
---@param all lutra.Table # from `of_rank`, with the `number` of each one's trace
---@return lutra.Table # number, step, wait
function collectives.waits(all)
  return all
    :where("group")
    :over(KEY, {
      "is_matched = whole(count(sync_op)) == whole(count()) and whole(count()) > 1",
      "is_alike = count_distinct(sync_op) == 1 and count_distinct(in_all) == 1",
      "wait = dur - whole(min(dur))",
    })
    :where("is_matched and is_alike")
    :group({ "number", "step" }, "wait = sum(wait)")
end

return collectives
