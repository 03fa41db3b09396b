-- Pairs events into ranges. Lines are in the order of recording, not of time, and pair in that order.
local arguments = require "lutra.formats.utrace.arguments"
local lutra = require "lutra"
local meanings = require "lutra.formats.utrace.meanings"

---@type table<string, lutra.Maker>
local tables = {}

---anv marks only the boundaries between frames, so its first end and last begin are alone.
---@param trace lutra.Trace
---@param rows lutra.Table
local function report_loose_ends(trace, rows)
  local loose = rows:where "kind and not mate"
  loose = loose
    :over({ "context", "level", "opens" }, { normal = "level == 'frame' and count() == 1" })
    :where "not normal"
  trace:report { kind = "unmatched", message = "ends with no begin", rows = loose:where "not opens" }
  trace:report {
    kind = "unfinished",
    message = "ranges that begin and never end",
    rows = loose:where "opens",
  }
end

---Every event, with its meaning and its `mate`.
function tables._paired(trace)
  local events, keys = trace.events, { "context", "kind" }
  if #trace._zeros > 0 then -- nothing pairs across missing lines
    events = events:beside(events:select("ts = position(raw)"):asof(trace._zeros):select "losses")
    table.insert(keys, "losses")
  end
  local rows = events
    :map("name", meanings.COLUMNS, meanings.of)
    :pair { by = keys, open = "opens", close = "opens == false" }
    :drop("parent", "depth")
  report_loose_ends(trace, rows)
  return rows
end

local ARGUMENTS = arguments:pick {
  { "count", "int", key = { "count", "draw_count", "instance_count" } },
  { "x", "id", key = { "group_x", "num_groups_x" } },
  { "y", "id", key = { "group_y", "num_groups_y" } },
  { "z", "id", key = { "group_z", "num_groups_z" } },
  "size",
  { "vs", key = { "vs_hash", "vs_sha1" } },
  { "fs", key = { "fs_hash", "fs_sha1" } },
  { "cs", key = { "cs_hash", "cs_sha1" } },
  "op",
}
local SIZE = lutra.rule "{x:id}x{y:id}x{z:id}"

---A count of 0 is unknown: the driver could not see an indirect one.
---@param rows lutra.Table
---@return lutra.Table
local function with_counts(rows)
  local sizes = rows
    :where("size")
    :select("size")
    :match("size", SIZE)
    :select { indirect = "x * y < 1 << 32 and x * y * z" }
  return rows:beside(sizes, "size"):with {
    "count = count or x * y < 1 << 32 and x * y * z or indirect",
    "count = count > 0 and count",
  }
end

---@param opening? string
---@param closing? string
---@return string
local function merged(opening, closing)
  local first = (opening or ""):gsub(",? ?$", "", 1)
  if first == "" then
    return closing or ""
  elseif closing and closing ~= "" then
    return first .. ", " .. closing
  end
  return first .. ","
end

---Passes count from 1 over the file. A pass's end is still inside it, and 0 is outside any.
---@param rows lutra.Table
---@return lutra.Table
local function with_pass_numbers(rows)
  local edges = rows
    :where("level == 'pass'")
    :over({}, { begun = "opens and count(opens)" })
    :over("context", {
      number = "(opens or mate) and last(begun) or 0",
      after = "begun or 0",
    })
  return rows
    :beside(edges:select("number", "after"), "level == 'pass'")
    :over("context", { pass_number = "number or last(after) or 0" })
end

---@param trace lutra.Trace
---@return lutra.Table # every end, with `at` and `mate` as rows of `_paired`
function tables._ends(trace)
  local rows = trace._paired:with { at = "row()", stop = "ts", ts = "ts[mate]" }
  if rows:value "count(opening_arguments)" > 0 then
    rows =
      rows:with("opening = payload[mate]"):map({ "opening", "payload" }, "payload:text", merged)
  end
  rows = with_pass_numbers(rows:where "opens == false or level == 'pass'")
    :where("not opens")
    :with "dur = stop >= ts and stop - ts"
  if rows:value "count(level == 'pass' and role == 'work')" > 0 then
    rows = rows:with {
      "is_inside_pass = level ~= 'pass' and pass_number > 0",
      "role = role == 'work' and is_inside_pass and 'other' or role",
    }
  end
  trace:report {
    kind = "untimed",
    message = "ranges left out because a time is 0, or the end is before the begin",
    rows = rows:where "mate and not dur",
  }
  return with_counts(rows:match("payload", ARGUMENTS))
end

function tables.ranges(trace)
  return trace._ends:select(
    "ts",
    "stop",
    "dur",
    "name = kind",
    "role",
    "level",
    "context",
    "frame",
    "batch",
    "pass_number",
    "count",
    "x",
    "y",
    "z",
    "vs",
    "fs",
    "cs",
    "op",
    "payload"
  )
end

function tables.marks(trace)
  local loose = trace._paired
    :with("is_timed = ts[mate] >= ts")
    :where("not mate or opens and not is_timed")
    :with "loose_kind = opens and not mate and 'unfinished' or 'untimed'"
  return loose:select(
    "ts",
    "name = kind or name",
    "kind = kind and loose_kind or 'instant'",
    "process = context",
    "context",
    "frame",
    "process_name = 'context ' .. context"
  )
end

return tables
