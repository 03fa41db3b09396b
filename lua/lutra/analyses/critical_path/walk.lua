-- Walks back through each step of a device, from the work that ends it, along what each piece of work waited for.
local causes = require "lutra.analyses.critical_path.causes"
local coverage = require "lutra.analyses.coverage"
local extents = require("lutra.analyses.common.spans").extents
local lutra = require "lutra"
local usage = require "lutra.analyses.devices.usage"

---@param work lutra.Table # `device_work`
---@return lutra.Table # device, step, ts, dur; a device with no steps has one window, over all its work
local function windows_of(work)
  local steps = usage.step_windows(work)
  local stepless = work:select("ts", "dur", "device"):anti_join(steps, "device")
  return steps:concat(extents(stepless, "device")):where "dur > 0"
end

---Most work waits for the row before it, so the walk takes a whole run of such rows at once.
---@param work lutra.Table # with the `previous` work on the path, and the instant at which the path `leaves` for that
---@param windows lutra.Table # with the numbers of the `last` work of each, and of the `first` that it can need
---@return lutra.Table # window; `ts` and `dur`, a range of numbers on its path; and the instant of its `entry` there
local function runs_of(work, windows)
  local rows = work
    :select("number", "previous", "leaves", "is_head = previous == 0 or previous ~= number - 1")
    :over({}, "run = count(is_head)")
  local heads = rows:with("previous_run = run[previous] or 0"):where "is_head"
  local head, previous = heads:values "number", heads:values "previous"
  local leaves, previous_run = heads:values "leaves", heads:values "previous_run"
  local starts = windows:beside(rows:pick(windows, "last"):select "run"):with "stop = ts + dur"
  local runs = lutra.builder { "window:int", "ts:int", "dur:int", "entry:int" }
  for window, start, stop, first, last, last_run in
    starts:rows("ts", "stop", "first", "last", "run")
  do
    local run, high, entry = last_run, last, stop
    while run > 0 and entry > start do
      local low = math.max(head[run], math.min(first, high))
      runs:add(window, low, high - low + 1, entry)
      run, high, entry = previous_run[run], previous[run], leaves[run]
    end
  end
  return runs:finish():with "high = ts + dur - 1"
end

-- The parts of the path from the work before to the end of this work: each with its name, its start and its end.
local WORK = { "kind", "ts", "if number == high then zero(ts) + entry else next_leaves end" }
local QUEUE = { "'queue'", "if cause then leaves elseif not asked then window_start end", "ts" }

-- Only work that waited for the host has these.
local LAUNCH = { "'launch'", "asked", "ts" }
local HOST = { "'host'", "woke or window_start", "asked" }
local SYNC = { "'sync'", "if awaited then leaves end", "woke" }

---@param path lutra.Table
---@param part string[]
---@return lutra.Table
local function spans_of(path, part)
  return path
    :with({
      ("from = max(%s, window_start)"):format(part[2]),
      ("dur = (%s) - from"):format(part[3]),
    })
    :select("ts = from", "dur", "device", "step", "part = " .. part[1], "row")
    :where "dur > 0"
end

---Where the device was not recorded, it may have had work that the path does not show.
---@param trace lutra.Trace
---@param waits lutra.Table
---@return lutra.Table
local function with_untraced(trace, waits)
  local gaps = coverage.gaps(trace, "device"):select("ts", "dur", "device")
  if #gaps == 0 then
    return waits
  end
  local untraced = waits:intersect(gaps, "device"):with "part = 'not_traced'"
  return waits:subtract(gaps, "device"):concat(untraced)
end

---@param trace lutra.Trace
---@param all lutra.Table # its `device_work`, in which no device is null
---@return lutra.Table # the spans of work
---@return lutra.Table # those between
local function path_of(trace, all)
  local work, endings = causes.of(trace, all)
  work = work:with {
    "previous = cause or awaited or 0",
    "leaves = min(stop[previous], ts) or ts",
  }
  local windows = windows_of(all)
  local lasts = windows:select("ts = ts + dur", "device"):asof(endings, "device")
  local firsts =
    windows:select("ts", "device"):asof(work:select("ts", "device", "number"), "device")
  windows = windows:beside(lasts:select "last = other"):beside(firsts:select "first = number or 1")
  local visits = work:select("ts = number", "dur = 1"):intersect(runs_of(work, windows))
  local path = work
    :with("next_leaves = leaves[number + 1]")
    :pick(visits, "ts")
    :beside(visits:select("high", "entry"))
    :beside(windows:select("step", "window_start = ts"):pick(visits, "window"))
  local after_host = path:where "not cause"
  local waits = spans_of(path, QUEUE):concat(
    spans_of(after_host, LAUNCH),
    spans_of(after_host, HOST),
    spans_of(after_host, SYNC)
  )
  return spans_of(path, WORK), waits
end

---@param trace lutra.Trace # of one rank
---@return lutra.Table # ts, dur, device, step, part, and the `row` in `device_work` of the work that it is or leads to
return function(trace)
  local all = trace.device_work
  if all:value "count(device)" == #all then
    local work, waits = path_of(trace, all)
    return work:concat(with_untraced(trace, waits))
  end
  -- A null key would match nothing, so the work that names no device walks as one device with an empty name.
  local work, waits = path_of(trace, all:with "device = tostring(device) or ''")
  local function with_own_device(spans)
    return spans
      :beside(all:select("own = device"):drop("raw"):pick(spans, "row"))
      :with("device = own")
      :drop "own"
  end
  return with_own_device(work):concat(with_untraced(trace, with_own_device(waits)))
end
