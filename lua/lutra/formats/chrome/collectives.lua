-- What a collective's `args` say of it: its operation, its group of ranks, and its size.
local lutra = require "lutra"
local reading = require "lutra.formats.chrome.reading"

local collectives = {}

local GROUPS = lutra.json { { "group_count", "int", key = "pg_count" } }

---@param calls lutra.Table # work that is communication
---@param members lutra.CollectiveMembers
---@return lutra.Table # with the `message` size of each, in bytes
local function with_sizes(calls, members)
  local rows = calls:with "elements = null(0)"
  if not members.type then
    return rows:with "message = elements"
  end
  for _, key in ipairs(members.elements or {}) do
    rows = rows
      :match("args", lutra.json { { "count", "int", key = key } })
      :with("elements = max(elements or count, count or elements)")
      :drop "count"
  end
  return rows:match("args", lutra.json { { "type", key = members.type } }):with(
    { "message = if elements >= 0 and elements < 1 << 56 then elements * $widths[type] end" },
    { widths = members.widths or {} }
  )
end

---@param rows lutra.Table
---@param column string
---@param type string
---@param key? string # of `args`
---@return lutra.Table # with that member, or nulls
local function with_member(rows, column, type, key)
  if key then
    return rows:match("args", lutra.json { { column, type, key = key } })
  end
  return rows:ensure(column)
end

---@param trace lutra.Trace
---@param members lutra.CollectiveMembers
---@param work lutra.Table
---@return lutra.Table # with `collective`, `collective_id`, `group`, `group_size` and `message`
function collectives.added_to(trace, members, work)
  local rows = work:where("role == 'communication'"):select("name", "args")
  rows = with_member(rows, "collective", "name", members.op)
  rows = with_member(rows, "group", "name", members.group)
  rows = with_member(rows, "group_size", "int", members.group_size)
  -- A job with one group of ranks need not name it.
  if reading.member(trace, "distributedInfo", GROUPS).group_count == 1 then
    rows = rows:with "group = group or '0'"
  end
  local found = with_sizes(rows:ensure "collective_id", members):select(
    "collective",
    "collective_id",
    "group",
    "group_size",
    "message"
  )
  return work:beside(found:drop "raw", "role == 'communication'")
end

return collectives
