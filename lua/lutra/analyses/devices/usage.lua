-- How a device spent its time. Every figure is the length of a union, so work on several streams counts once.
local coverage = require "lutra.models.common.coverage"
local extents = require("lutra.analyses.common.spans").extents

local usage = {}

---A step's window ends with the last of its own and earlier steps' work, and starts where the window before it ends.
---The first starts where the work in no step that came before it ends, or else with its own work.
---@param work lutra.Table
---@return lutra.Table # device, step, ts, dur
function usage.step_windows(work)
  local steps = extents(work:where "step", { "device", "step" })
    :sort("device", "step")
    :over("device", { "stop = max(ts + dur)", "follows = prev(stop)" })
  local firsts = steps:where("not follows"):select("device", "first_stop = stop")
  local before = work
    :where("not step")
    :join(firsts, "device")
    :group("device", "backlog_ends = max(if ts + dur < first_stop then ts + dur end)")
  return steps
    :join(before, "device")
    :select("device", "step", "ts = follows or backlog_ends or ts", "dur = stop - ts")
end

---@param rows lutra.Table # with the keys
---@param keys string[]
---@return lutra.Table # with `key`: the keys as one text, in which a null is a value like any other
local function with_key(rows, keys)
  return rows:per(keys, function(distinct)
    local parts = {}
    for index, key in ipairs(keys) do
      parts[index] = ("(tostring(%s) or '')"):format(key)
    end
    return distinct:select("key = " .. table.concat(parts, " .. ' ' .. "))
  end)
end

---@param spans lutra.Table # with `key`
---@param name string
---@return lutra.Table # `key`, and under that name the time that its spans cover
local function covered(spans, name)
  return spans:select("ts", "dur", "key"):union("key"):group("key", { [name] = "sum(dur)" })
end

---@param trace lutra.Trace
---@param keys string[]
---@param options lutra.Selection
---@return lutra.Table # the keys, `key`, and the `ts` and `dur` of each one's window, cut to fit the options
local function windows_of(trace, keys, options)
  local chosen = trace:narrow(trace.device_work, { where = options.where })
  local windows = extents(chosen, keys)
  if keys[2] == "step" then
    windows = windows
      :where("not step")
      :concat(usage.step_windows(trace.device_work):semi_join(chosen, keys))
  end
  return with_key(trace:narrow(windows, trace:window(options)), keys)
end

-- A device that was not recorded at all has no known idle time, and may have done work of any kind. So the
-- `default` of a figure with no spans is 0 only if some of the window was recorded, and otherwise null.
local FIGURES = {
  "window = dur",
  "recorded = window - (unrecorded or 0)",
  "default = if recorded > 0 or window == 0 then zero(window) end",
  "idle = idle or default",
  "not_traced = not_traced or zero(window)",
  "busy = busy or default",
  "compute = compute or default",
  "communication = communication or default",
  "copy = copy or default",
  "overlap = if default then compute + communication - (either or default) end",
  "busy_share = percent(100 * ((recorded_busy or default) / recorded))",
  "overlap_share = percent(100 * (overlap / recorded_communication))",
}

local COLUMNS = {
  "window",
  "busy",
  "idle",
  "compute",
  "communication",
  "overlap",
  "copy",
  "busy_share",
  "overlap_share",
}

---The spans whose times are added up, each with the `key` of its row.
---@param trace lutra.Trace
---@param windows lutra.Table # from `windows_of`
---@param own lutra.Table # the chosen work
---@param keys string[]
---@param options lutra.Selection
---@return table<string, lutra.Table>
local function parts_of(trace, windows, own, keys, options)
  -- Any work on a `lane` keeps it from being idle. A step's lane is its whole device.
  local lanes = { "device" }
  if keys[2] == "stream" then
    lanes = keys
  end
  local function on_lanes(spans)
    return with_key(spans:select("ts", "dur", table.unpack(lanes)), lanes):select(
      "ts",
      "dur",
      "lane = key"
    )
  end
  local spans = on_lanes(windows):beside(windows:select("key", "device"))
  local any_work = on_lanes(trace.device_work):union "lane"
  local gaps = coverage.gaps(trace, "device"):select("ts", "dur", "device")
  local quiet = spans:subtract(any_work, "lane")
  local parts = {
    busy = own,
    compute = own:where "kind == 'compute'",
    communication = own:where "kind == 'communication'",
    either = own:where "kind in {'compute', 'communication'}",
    copy = own:where "kind == 'copy'",
    idle = quiet:subtract(gaps, "device"),
    not_traced = quiet:intersect(gaps, "device"),
    unrecorded = spans:intersect(gaps, "device"),
  }
  if keys[2] == "step" and not options.where then
    local in_steps = spans:intersect(any_work, "lane"):anti_join(windows:where "not step", "key")
    parts.busy = in_steps:concat(own:where "not step")
  end
  if #gaps > 0 then
    parts.recorded_busy = parts.busy:subtract(gaps, "device")
    parts.recorded_communication = parts.communication:subtract(gaps, "device")
  end
  return parts
end

---A device is idle only when it has no work at all, whichever is chosen, and only while it was recorded.
---@param trace lutra.Trace
---@param keys string[] # "device", and perhaps "stream" or "step"
---@param options lutra.Selection
---@return lutra.Table # the keys, the COLUMNS, `not_traced`, and for steps `span`
function usage.by(trace, keys, options)
  local windows = windows_of(trace, keys, options)
  local own = with_key(
    trace:narrow(trace.device_work, options):select("ts", "dur", "kind", table.unpack(keys)),
    keys
  )
  local rows = windows
  for name, part in pairs(parts_of(trace, windows, own, keys, options)) do
    rows = rows:join(covered(part, name), "key")
  end
  if not rows:has "recorded_busy" then
    rows = rows:with { "recorded_busy = busy", "recorded_communication = communication" }
  end
  rows = rows:with(FIGURES)
  local result = rows:select(keys):beside(rows:select(COLUMNS))
  if keys[2] == "step" then
    local spans = extents(own, "key"):select("key", "span = dur")
    result = result:beside(rows:join(spans, "key"):select "span"):with {
      "window = if step then window end",
      "idle = if step then idle end",
      "busy_share = if step then busy_share end",
    }
  end
  return result:beside(rows:select "not_traced"):sort(table.unpack(keys))
end

return usage
