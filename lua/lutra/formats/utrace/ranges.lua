-- Pairs events into ranges. Lines are in the order of recording, not of time, and pair in that order.
local arguments = require "lutra.formats.utrace.arguments"
local lutra = require "lutra"
local schema = require "lutra.formats.utrace.schema"
local zeros = require "lutra.formats.common.zeros"

local ranges = {}

---The places where the file has zeros for lines.
---@type fun(trace: lutra.Trace): lutra.Table
ranges.zeros = lutra.cached(function(trace)
  return zeros.runs(trace, trace.source)
end)

---anv marks only the boundaries between frames, so its first end and last begin are alone.
---@param trace lutra.Trace
---@param rows lutra.Table
local function report_unmatched(trace, rows)
  local unmatched = rows
    :where("kind and not mate")
    :over({ "context", "level", "opens" }, "is_expected = level == 'frame' and count() == 1")
    :where "not is_expected"
  trace:report {
    kind = "unmatched",
    message = "ends with no begin",
    rows = unmatched:where "not opens",
  }
  trace:report {
    kind = "unfinished",
    message = "ranges that begin and never end",
    rows = unmatched:where "opens",
  }
end

---Every event, with the columns of `schema.classify` and its `mate`.
---@type fun(trace: lutra.Trace): lutra.Table
ranges.paired = lutra.cached(function(trace)
  local events, keys = trace.events, { "context", "kind" }
  local holes = ranges.zeros(trace)
  if #holes > 0 then -- nothing pairs across missing lines
    events = events:beside(events:select("ts = position(raw)"):asof(holes):select "losses")
    table.insert(keys, "losses")
  end
  local rows = events
    :map("name", schema.COLUMNS, schema.classify)
    :pair { by = keys, open = "opens", close = "opens == false" }
    :drop("parent", "depth")
  report_unmatched(trace, rows)
  return rows
end)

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

-- The number of work groups. A size so large that its product could overflow is damage.
local GROUPS = "if x * y < 1 << 32 then x * y * z end"

---A draw has a count, a dispatch has x, y and z, and an indirect dispatch has those as its `size`. A count of 0 is
---unknown: the driver could not see an indirect one.
---@param rows lutra.Table
---@return lutra.Table
local function with_counts(rows)
  local sizes = rows:where("size"):select("size"):match("size", SIZE):select { indirect = GROUPS }
  return rows:beside(sizes, "size"):with {
    ("count = count or (%s) or indirect"):format(GROUPS),
    "count = if count > 0 then count end",
  }
end

---The arguments of a begin and its end, as one payload.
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
  local is_edge = "level == 'pass'"
  local edges =
    rows:where(is_edge):over({}, "begun = if opens then count(opens) end"):over("context", {
      "at_edge = if opens or mate then last(begun) or 0 else 0 end",
      "after_edge = begun or 0",
    })
  return rows
    :beside(edges:select("at_edge", "after_edge"), is_edge)
    :over("context", "pass_number = at_edge or last(after_edge) or 0")
end

---Every end, with its range's times and arguments. `at` and `mate` are the rows of the end and its begin in `paired`.
---@type fun(trace: lutra.Trace): lutra.Table
ranges.ends = lutra.cached(function(trace)
  local rows = ranges.paired(trace):with { "at = row()", "stop = ts", "ts = ts[mate]" }
  if rows:value "count(opening_arguments)" > 0 then
    rows =
      rows:with("opening = payload[mate]"):map({ "opening", "payload" }, "payload:text", merged)
  end
  rows = with_pass_numbers(rows:where "opens == false or level == 'pass'")
    :where("not opens")
    :with "dur = if stop >= ts then stop - ts end"
  if rows:value "count(level == 'pass' and role == 'work')" > 0 then
    rows = rows:with {
      "is_inside_pass = level ~= 'pass' and pass_number > 0",
      "role = if role == 'work' and is_inside_pass then 'other' else role end",
    }
  end
  trace:report {
    kind = "untimed",
    message = "ranges left out because a time is 0, or the end is before the begin",
    rows = rows:where "mate and not dur",
  }
  return with_counts(rows:match("payload", ARGUMENTS))
end)

---@param trace lutra.Trace
---@return lutra.Table
function ranges.table(trace)
  return ranges.ends(trace):select(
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

---@param trace lutra.Trace
---@return lutra.Table # the events that make no timed range
function ranges.marks(trace)
  local unmatched = ranges.paired(trace):where "not mate or (opens and not (ts[mate] >= ts))"
  return unmatched:select(
    "ts",
    "name = kind or name",
    "kind = if not kind then 'instant' elseif opens and not mate then 'unfinished' else 'untimed' end",
    "process = context",
    "context",
    "frame",
    "process_name = 'context ' .. context"
  )
end

return ranges
