-- Collectives, matched across the ranks of a job, and how long each rank waited in them.
local collectives = {}

-- In these, nobody finishes before all have come.
local MEETINGS =
  { "allreduce", "allgather", "reducescatter", "alltoall", "barrier", "crossdevicereduce" }

---@param name string # of an operation, or of its kernel
---@return string?
local function meeting_in(name)
  local plain = name:lower():gsub("_", "")
  for _, meeting in ipairs(MEETINGS) do
    if plain:find(meeting, 1, true) then
      return meeting
    end
  end
end

---@param work lutra.Table # one rank's `device_work`
---@return lutra.Table # step, group, `nth` of those two, `meeting` and dur. Work in no step is left out
function collectives.of_rank(work)
  return work
    :where("kind == 'communication' and step")
    :sort("origin_ts", "ts")
    :select("step", "group", "dur", "op = collective or name")
    :drop("raw")
    :map("op", "meeting:text", meeting_in)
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
      "is_matched = whole(count(meeting)) == whole(count()) and whole(count()) > 1",
      "is_alike = count_distinct(meeting) == 1 and count_distinct(in_all) == 1",
      "wait = dur - whole(min(dur))",
    })
    :where("is_matched and is_alike")
    :group({ "number", "step" }, "wait = sum(wait)")
end

return collectives
