-- What the names and counts of HCCL, Ascend's library of collectives, mean.
-- A collective is named as hcom_allReduce__586_0_1: its operation, the last digits of its group's hash, and numbers.
local lutra = require "lutra"

local hccl = {}

-- In bytes.
-- stylua: ignore
local WIDTHS = {
  INT8 = 1, UINT8 = 1, HIF8 = 1, FP8E4M3 = 1, FP8E5M2 = 1, FP8E8M0 = 1,
  INT16 = 2, UINT16 = 2, FP16 = 2, BFP16 = 2,
  INT32 = 4, UINT32 = 4, FP32 = 4,
  INT64 = 8, UINT64 = 8, FP64 = 8,
  INT128 = 16,
}

---A task that has no peer states this rank.
hccl.NO_PEER = 0xffffffff

---A condition on a column `name`.
hccl.IS_COLLECTIVE = "starts(name, 'hcom_')"

---The summaries know a group only by a hash of its name, so that is what every source calls it.
---@param name string # of a group, or its hash already
---@return string # the hash, in decimal
function hccl.group_of(name)
  if name:find "^%d+$" then
    return name
  end
  local high, low = 0, 0
  for index = 1, #name do
    high, low =
      (29 * high + name:byte(index)) & 0xffffffff, (131 * low + name:byte(index)) & 0xffffffff
  end
  local hash = high << 32 | low
  local tens = (hash >> 1) // 5 -- Lua cannot print an unsigned number
  return (("%d%d"):format(tens, hash - 10 * tens):gsub("^0(%d)", "%1"))
end

-- Each operation's `count` is of the whole message, but for these, where it is one rank's part.
local BY_PART = { "allGather", "reduceScatter" }

local NAME = lutra.rule "hcom_{operation:[%a]}{?__{digits:[%d]}_?}{_:rest}"

-- A count or a size past these is damage, and its bytes would overflow.
local MOST_ELEMENTS, MOST_RANKS = 1 << 38, 1 << 20

---@param rows lutra.Table # name; and any of group, group_size, count, data_type
---@return lutra.Table # collective, collective_id, group, group_size, bytes
function hccl.described(rows)
  local values =
    { widths = WIDTHS, by_part = BY_PART, elements = MOST_ELEMENTS, ranks = MOST_RANKS }
  return rows
    :ensure("group", "group_size", "count", "data_type")
    :match("name", NAME)
    :select({
      "collective = operation or name",
      "collective_id = name",
      "group = group or digits",
      "group_size = if group_size > 0 and group_size <= $ranks then group_size end",
      "parts = if collective in $by_part then group_size else 1 end",
      "bytes = bytes((if count > 0 and count < $elements then count end) * $widths[data_type] * parts)",
    }, values)
    :drop "parts"
end

return hccl
