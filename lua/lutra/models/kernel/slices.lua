-- Slices beside the states of their threads.
local coverage = require "lutra.models.common.coverage"
local overlaps = require "lutra.models.common.overlaps"
local threads = require "lutra.models.kernel.threads"

local slices = {}

-- The columns that `with_states` adds. `io_wait` is a part of the two before it.
slices.TIMES = { "running", "runnable", "sleeping", "blocked", "io_wait", "not_traced" }

---@param rows lutra.Table # slices
---@return lutra.Table # those that lie on one thread
function slices.on_threads(rows)
  return rows:ensure("tid", "async"):where "tid and not async"
end

---@param trace lutra.Trace
---@return lutra.Table # the slices of threads that never end, each with its `dur` until the trace does
function slices.unfinished(trace)
  return trace.marks
    :ensure("tid")
    :where("kind == 'unfinished' and track .. '' == tid .. ''")
    :with("dur = ts - ts + ($last - number(ts))", { last = trace:span():get "last" or 0 })
end

---@param trace lutra.Trace
---@return string? # how many slices are left out because some CPU was not recorded
function slices.coverage_caveat(trace)
  local untimed = trace:has "switches"
      and #coverage.gaps(trace) > 0
      and trace.marks:value "count(kind == 'untimed')"
    or 0
  if untimed > 0 then
    local note = "%s. Begins and ends that cannot be paired for sure are left out: %d."
    return note:format(coverage.summary(trace), untimed)
  end
end

local SUMS = { "io_wait = sum(io_wait == 1 and dur) or 0", "traced = sum(dur)" }
for _, doing in ipairs(threads.DOINGS) do
  SUMS[#SUMS + 1] = ("%s = sum(doing == '%s' and dur) or 0"):format(doing, doing)
end

---@param trace lutra.Trace
---@param rows lutra.Table # slices
---@return lutra.Table # with the TIMES; all of an async slice is `not_traced`
function slices.with_states(trace, rows)
  local spans =
    rows:ensure("tid", "async"):select("ts", "dur", "tid = not async and tid", "slice = row()")
  local states = trace
    :need("states")
    :ensure("io_wait")
    :semi_join(spans, "tid")
    :map("state", "doing:text", threads.doing)
    :select("ts", "dur", "tid", "doing", "io_wait")
  local times = spans:join(spans:intersect(states, "tid"):group("slice", SUMS), "slice")
  local columns = {}
  for index, name in ipairs(slices.TIMES) do
    columns[index] = name == "not_traced" and "not_traced = dur - (traced or 0)"
      or ("%s = %s or dur - dur"):format(name, name)
  end
  return rows:beside(times:select(columns))
end

---Of spans that overlap without nesting, the later one counts.
---@param spans lutra.Table # ts, dur, tid, and any more
---@return lutra.Table # their pieces in which no other of the thread is inside them; no two overlap
local function innermost(spans)
  local nested = spans:nest("tid"):with "span = row()"
  return nested
    :subtract(nested:select("ts", "dur", "span = parent"), "span")
    :sort("ts")
    :over("tid", "dur = min(dur, next(ts) - ts or dur)")
    :drop("span", "parent", "depth", "self")
end

---Cuts stretches of threads where what they are in changes.
---@param stretches lutra.Table # ts, dur, tid, and any more
---@param spans lutra.Table # ts, dur, tid, and the columns to add
---@return lutra.Table # in no order; the added columns are those of the innermost span, or null
function slices.cut_by(stretches, spans)
  local reach = stretches:group("tid", { "_first = min(ts)", "_last = max(ts + dur)" })
  local near =
    spans:join(reach, "tid"):where("ts < _last and ts + dur > _first"):drop("_first", "_last")
  local inner = innermost(near)
  return overlaps.cut_by(stretches, inner, "tid")
end

return slices
