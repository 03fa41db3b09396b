-- When each CPU of a kernel's capture was recorded, as far as the file itself says.

---What a format knows of the edges of its capture.
---@class lutra.Capture
---@field cpus? integer # how many the machine has
---@field is_cut? boolean # any CPU's last events may be missing
---@field cut_cpus? integer[] # CPUs whose last events are missing
---@field is_overwritten? boolean # any CPU's first events may be missing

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

---@param losses lutra.Table # with `ts`
---@param events lutra.Table # with `ts`
---@param key? string
---@return lutra.Table # with the times of the last event `before` each, and of the next one, as `after`
local function with_neighbours(losses, events, key)
  local earlier = losses:select("ts = ts - 1", key):asof(events:with "before = ts", key)
  -- With the times negated, `asof` looks forward.
  local later = losses
    :select("ts = -number(ts)", key)
    :asof(events:with { "after = ts", "ts = -number(ts)" }, key)
  return losses:beside(earlier:select "before"):beside(later:select "after")
end

---Events are lost between a CPU's events on either side of a loss. A loss with no CPU may be on any.
---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param cpus lutra.Table # cpu, first, last, and the trace's `start` and `stop`
---@return lutra.Table # cpu, ts, dur
local function lost_ranges(trace, kernel, cpus)
  local losses = trace.losses:where("ts"):select("ts", "cpu"):drop "raw"
  if #losses == 0 then
    return cpus:head(0):select("cpu", "ts = start", "dur = stop - start")
  end
  local times, switches = kernel.reader.times(trace), kernel.events.switch(trace)
  local events = times:select("ts", "cpu"):concat(switches:select("ts", "cpu")):drop "raw"
  local on_any = with_neighbours(losses:where("not cpu"):drop "cpu", events:drop "cpu")
  return with_neighbours(losses:where "cpu", events, "cpu")
    :concat(on_any:cross_join(cpus:select "cpu"))
    :join(cpus, "cpu")
    :with({ "ts = before or start", "resumed = if after < last then after else stop end" })
    :select("cpu", "ts", "dur = resumed - ts")
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.Table # `coverage`, as the kernel's model takes it
return function(trace, kernel)
  local capture = kernel.reader.capture(trace)
  local cut_cpus = capture.cut_cpus or {}
  local seen = kernel.cpu_spans(trace):where "cpu and first"
  local listed = listed_cpus(capture.cpus or seen:value "max(cpu) or 0", cut_cpus)
  local whole = trace:span():select("start = first", "stop = last")
  local cpus = seen:concat(listed:anti_join(seen, "cpu")):cross_join(whole)

  local params = {
    is_overwritten = capture.is_overwritten == true,
    is_cut = capture.is_cut == true,
    cut_cpus = cut_cpus,
  }
  local heads = cpus:where("$is_overwritten and first", params)
  local tails = cpus:where("($is_cut and last) or cpu in $cut_cpus", params)
  local gaps = lost_ranges(trace, kernel, cpus):with("cause = 'lost'"):concat(
    heads:select("cpu", "ts = start", "dur = first - start", "cause = 'overwritten'"),
    tails:select("cpu", "ts = last or start", "dur = stop - ts", "cause = 'cut'")
  )
  return cpus
    :select("cpu", "ts = first", "dur = last - first", "recorded = true")
    :concat(gaps:where("dur > 0"):with "recorded = false")
end
