-- Matches collectives across the ranks of a job, and splits each rank's time in them into wait and transfer.
local matching = {}

-- The operations, by a part of their names. The first that fits counts.
-- stylua: ignore
local OPERATIONS = {
  { "allreduce" }, { "crossdevicereduce", "allreduce" }, { "allgather" }, { "reducescatter" }, { "alltoall" },
  { "barrier" }, { "broadcast" }, { "sendrecv" }, { "send" }, { "recv" }, { "receive", "recv" }, { "reduce" },
  { "gather" }, { "scatter" },
}

local KINDS = {
  -- In these, no rank finishes before all have entered.
  synchronizing = { "allreduce", "allgather", "reducescatter", "alltoall", "barrier" },
  -- Only two ranks of a group take part in these, so they do not count in the group's order.
  point_to_point = { "sendrecv", "send", "recv" },
}

---@param name? string # of an operation, or of its kernel
---@return string?
local function operation_in(name)
  local letters = (name or ""):lower():gsub("%A", "")
  for _, known in ipairs(OPERATIONS) do
    if letters:find(known[1], 1, true) then
      return known[2] or known[1]
    end
  end
end

---@param work lutra.Table # rows of `device_work`
---@return lutra.Table # with the `size` of its group, and for communication its `op`
function matching.with_operations(work)
  return work:with("size = group_size"):defer("op", function(rows)
    local names = {
      "if kind == 'communication' then collective end",
      "if kind == 'communication' then short_name end",
    }
    return rows:map(names, "op:text", function(stated, kernel)
      return operation_in(stated) or operation_in(kernel) or stated or kernel
    end)
  end)
end

---@param work lutra.Table # one rank's communication, from `with_operations`
---@return lutra.Table # without an id, each is the `nth` of `in_all` in its step and group
function matching.of_rank(work)
  return work
    :sort("origin_ts", "ts")
    :with({
      "is_paired = op in $point_to_point and not collective_id",
      "group = if group then tostring(group) elseif collective_id then '' end",
    }, KINDS)
    :over({ "device", "step", "group", "is_paired" }, {
      "nth = if not collective_id then count() end",
      "in_all = if not collective_id then whole(count()) end",
    })
    :select({
      "ts",
      "dur",
      "device = tostring(device)",
      "step",
      "group",
      "op",
      "size",
      "bytes",
      "collective_id",
      "is_paired",
      "nth",
      "in_all",
      "is_chosen",
    })
    :drop "raw"
end

---The least duration among the ranks is the transfer, and the rest of a rank's own is its wait. That needs no common
---clock. Where ranks differ in an operation, its size, or how many the group has in the step, their order is not the
---same, so nothing in that step and group is matched.
---@param calls lutra.Table # from `of_rank`, with the `number` of each one's trace
---@return lutra.Table # with the number of its `match` or null, and that one's `members`, `transfer` and `wait`
function matching.matched(calls)
  local key = { "step", "group", "collective_id", "nth", "alone" }
  return calls
    :with({ "call = row()", "alone = if is_paired then call end" })
    :over(key, {
      "has_one_size = op == 'alltoall' or collective_id ~= nil or count_distinct(bytes) <= 1",
      "differs = count_distinct(op) > 1 or count_distinct(in_all) > 1 or not has_one_size",
    })
    :over({ "step", "group", "collective_id", "alone" }, "is_alike = whole(count(differs)) == 0")
    :over(key, {
      "match = if step and group and is_alike then first(call) end",
      "members = if not is_paired then whole(count()) end",
      "size = whole(max(size))",
      "transfer = if match and op in $synchronizing then whole(min(dur)) end",
      "wait = if members > 1 or size == 1 then dur - transfer end",
    }, KINDS)
    :drop("call", "alone", "is_paired", "has_one_size", "differs", "is_alike", "nth", "in_all")
end

return matching
