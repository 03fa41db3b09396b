local arguments = require "lutra.formats.utrace.arguments"
local layout = require "lutra.layouts.intel-measure"
local lutra = require "lutra"

---@param name string
---@param op? string
---@return string event
---@return boolean numbered # it moves `idx` on
local function event_of(name, op)
  local shaded = name:find "draw" or name:find "compute"
  if not shaded and name:find "blorp" then
    return op and op:lower() or name, true
  end
  return name, shaded ~= nil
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
  local text = (before or payload):gsub(",", ";"):gsub(label and "^;+" or ";+%s*$", "")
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
  return #rows > 0 and rows or trace.ranges
end

return lutra.command {
  summary = "Convert a u_trace log to a table like INTEL_MEASURE's",
  group = "convert",
  input = { name = "LOG" },
  needs = {
    "ranges",
    remedy = "check that the application ran, and that the driver's tracepoints are on",
  },
  own_output = true,
  options = {
    { "-v --verbose", type = "flag", help = "add the timestamps and the other arguments" },
    {
      "-o --output -f --file",
      value = "OUT",
      help = "the file to write (default: standard output)",
    },
  },
  run = function(trace, options)
    local rows = rows_of(trace)
    local origin = origin_of(trace, rows)
    rows = rows
      :map({ "name", "op" }, { "event:text", "numbered:bool" }, event_of)
      :over({}, { idx = "count(numbered)" })
      :over("context", { before = "prev(not (stop < ts) and stop)" })
      :with({
        "gap = dur and ts - (row() == 1 and $known and instant($origin) or before)",
        "frame = frame + 1",
        "batch = batch + 1",
        "cs = cs ~= '0' and cs",
      }, { known = origin ~= nil, origin = origin or 0 })
    local is_dispatch = "z and name == 'compute'"
    local dispatches =
      rows:where(is_dispatch):select "titled = name .. '(' .. x .. 'x' .. y .. 'x' .. z .. ')'"
    rows = rows:beside(dispatches, is_dispatch):with "event = titled or event"
    lutra.save(options.output, function(file)
      if options.verbose then
        local forms = rows:select("payload"):match("payload", FORM):select "form"
        layout.verbose:write(file, rows:beside(forms:map("form", "details:text", details_of)))
      else
        layout.plain:write(file, rows)
      end
    end)
  end,
}
