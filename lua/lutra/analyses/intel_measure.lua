-- A u_trace log's ranges, as the rows of a table like INTEL_MEASURE's.
local arguments = require "lutra.formats.utrace.arguments"
local validate = require "lutra.analyses.common.validate"

local intel_measure = {}

---@param name string
---@param op? string
---@return string event
---@return boolean numbered # it moves `idx` on
local function event_of(name, op)
  if name:find "draw" or name:find "compute" then
    return name, true
  elseif name:find "blorp" and op then
    return op:lower(), true
  end
  return name, name:find "blorp" ~= nil
end

-- Arguments that have columns of their own.
local SHOWN = {
  "[%w_]*count=%w+",
  "[vfc]s_hash=0x%x+",
  "[vf]s_hash=0",
  "[vfc]s_sha1=%x*",
  "op=[%w_]+",
  "[%w_]*groups?_[xyz]=%d+",
}

-- With these numbers masked, payloads have few forms. All are SHOWN, so the details are the same.
local FORM = arguments:pick {
  { "form", "masked" },
  { "count", "uint", key = { "count", "draw_count", "instance_count" } },
  {
    "groups",
    "uint",
    key = { "group_x", "group_y", "group_z", "num_groups_x", "num_groups_y", "num_groups_z" },
  },
}

---The other arguments, with semicolons for commas. A label stays as it is.
---@param payload string
---@return string
local function details_of(payload)
  local before, label = payload:match "^(.-)%f[%w_](str=.-),?$"
  local text
  if label then
    text = before:gsub(",", ";"):gsub("^;+", "")
  else
    text = payload:gsub(",", ";"):gsub(";+%s*$", "")
  end
  for _, pattern in ipairs(SHOWN) do
    text = text:gsub("%f[%w_]" .. pattern .. "%f[;\0];?", "")
  end
  return ((text .. (label or "")):match("^%s*%+*(.-)%s*$"))
end

---The first row's gap is from the first frame or command buffer, if that began before the row.
---@param trace lutra.Trace
---@param rows lutra.Table
---@return integer?
local function origin_of(trace, rows)
  local first = rows:head(1):select("context", "line = position(raw)"):record()
  local condition = "context == $context and position(raw) < $line"
    .. " and (ends(name, '_frame') or ends(name, '_cmd_buffer') or ends(name, '_cmdbuf'))"
  return trace.events:head(1 << 12):where(condition, first):value "first(ts)"
end

---Frames, command buffers and passes only hold the rows, unless there is nothing else.
---@param trace lutra.Trace
---@return lutra.Table
local function rows_of(trace)
  local rows = trace.ranges:where "role ~= 'wrapper' or not level or level == 'label'"
  if #rows == 0 then
    return trace.ranges
  end
  return rows
end

---@param trace lutra.Trace
---@return lutra.Table # ranges, with `event`, `idx` and `gap`; frames and batches count from 1
function intel_measure.rows(trace)
  validate.has_table(trace, "ranges", "GPU ranges", "give a u_trace log")
  local rows = rows_of(trace)
  local origin = origin_of(trace, rows)
  rows = rows
    :map({ "name", "op" }, { "event:text", "numbered:bool" }, event_of)
    :over({}, { idx = "count(numbered)" })
    :over("context", { before = "prev(if not (stop < ts) then stop end)" })
  local before = "before"
  if origin then
    before = "if row() == 1 then instant($origin) else before end"
  end
  rows = rows:with({
    ("gap = if dur then ts - %s end"):format(before),
    "frame = frame + 1",
    "batch = batch + 1",
    "cs = if cs ~= '0' then cs end",
  }, { origin = origin })
  local is_dispatch = "z and name == 'compute'"
  local dispatches =
    rows:where(is_dispatch):select "titled = name .. '(' .. x .. 'x' .. y .. 'x' .. z .. ')'"
  return rows:beside(dispatches, is_dispatch):with "event = titled or event"
end

---@param rows lutra.Table # from `rows`
---@return lutra.Table # with `details`: the arguments that have no column
function intel_measure.with_details(rows)
  local forms = rows:select("payload"):match("payload", FORM):select "form"
  return rows:beside(forms:map("form", "details:text", details_of))
end

return intel_measure
