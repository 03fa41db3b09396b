-- When each CPU of a kernel's capture was recorded, as far as the file itself says.

---What a format knows of the edges of its capture.
---@class lutra.Capture
---@field cpus? integer # how many the machine has
---@field is_cut? boolean # any CPU's last events may be missing
---@field cut_cpus? integer[] # those of these CPUs are
---@field is_overwritten? boolean # any CPU's first events may be missing

---@class lutra.Trace
---@field _capture lutra.Capture

local lutra = require "lutra"

local MOST_CPUS = 8192

---@param count integer
---@param more integer[]
---@return lutra.Table # `cpu`: those from 0 to `count` - 1, and the others
local function listed_cpus(count, more)
  local cpus = lutra.builder { "cpu:int" }
  for cpu = 0, math.min(count, MOST_CPUS) - 1 do
    cpus:add(cpu)
  end
  for _, cpu in ipairs(more) do
    cpus:add(cpu)
  end
  return cpus:finish():group "cpu"
end

---Events are lost between a CPU's event before the loss and the loss's own time. A loss with no CPU may be on any.
---@param trace lutra.Trace
---@param cpus lutra.Table # cpu, first, last, and the trace's `start` and `stop`
---@return lutra.Table # cpu, ts, dur
local function lost_ranges(trace, cpus)
  local losses = trace.losses:where("ts"):select("ts", "cpu"):drop "raw"
  if #losses == 0 then
    return cpus:head(0):select("cpu", "ts = start", "dur = stop - start")
  end
  local events = trace._heads:select("ts", "cpu"):concat(trace._switch_events:select("ts", "cpu"))
  events = events:drop("raw"):with "before = ts"
  local marks = losses:with { "found = ts", "ts = ts - 1" }
  local on_any = marks:where("not cpu"):drop("cpu"):asof(events:drop "cpu"):with "every = 1"
  return marks
    :where("cpu")
    :asof(events, "cpu")
    :concat(on_any:join(cpus:select("cpu", "every = 1"), "every"))
    :join(cpus, "cpu")
    :with({ "ts = before or start", "resumed = if found < last then found else stop end" })
    :select("cpu", "ts", "dur = resumed - ts")
end

---@param trace lutra.Trace
---@return lutra.Table # `coverage`, as the kernel's model takes it
return function(trace)
  local capture = trace._capture
  local seen = trace._heads:where("cpu and ts"):group("cpu", { "first = min(ts)", "last = max(ts)" })
  local whole = trace:span():select("start = first", "stop = last", "every = 1")
  local cpus = seen
    :concat(listed_cpus(capture.cpus or 0, capture.cut_cpus or {}):anti_join(seen, "cpu"))
    :with("every = 1")
    :join(whole, "every")
    :drop "every"
  local heads = cpus:where(capture.is_overwritten and "first" or "false")
  local tails = cpus:where("$is_cut and last or cpu in $cut_cpus", {
    is_cut = capture.is_cut == true,
    cut_cpus = capture.cut_cpus or {},
  })
  local gaps = lost_ranges(trace, cpus):with("cause = 'lost'"):concat(
    heads:select("cpu", "ts = start", "dur = first - start", "cause = 'overwritten'"),
    tails:select("cpu", "ts = last or start", "dur = stop - ts", "cause = 'cut'")
  )
  return cpus
    :select("cpu", "ts = first", "dur = last - first", "recorded = true")
    :concat(gaps:where("dur > 0"):with "recorded = false")
end
