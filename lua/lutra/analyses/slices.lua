-- Slices beside the states of their threads.
local kernel = require "lutra.models.kernel.threads"
local overlaps = require "lutra.models.common.overlaps"

local slices = {}

-- The columns that `with_states` adds. `io_wait` is a part of the two before it.
slices.TIMES = { "running", "runnable", "sleeping", "blocked", "io_wait", "not_traced" }

-- An expression for the `tid` of the main thread of a row's `process`, which has the process's id.
slices.MAIN_THREAD = "tid = floor(tonumber(tostring(process)))"

---@param trace lutra.Trace
---@return boolean # whether the scheduler's events tell what any thread did
function slices.have_states(trace)
  return trace:has "states" and trace.states:value "count(dur)" > 0
end

---@param count integer # as `trace:without_repeats` gives it
---@return string?
function slices.note_on_repeats(count)
  if count > 0 then
    return ("Slices that only repeat the time of others are left out: %d."):format(count)
  end
end

---@param rows lutra.Table # slices
---@return lutra.Table # those that lie on one thread
function slices.on_threads(rows)
  return rows:ensure("tid", "async"):where "tid and not async"
end

---@param rows lutra.Table # slices
---@param name string
---@return lutra.Table # those of that name, or else those whose names hold it
---@return string? # a note, in the latter case
function slices.named(rows, name)
  local found = rows:where("tostring(name) == $name", { name = name })
  if #found > 0 then
    return found
  end
  found = rows:where("contains(tostring(name), $name)", { name = name })
  local note = "No slice is called %s, so this is of the %d whose names hold that."
  return found, note:format(name, #found)
end

---@param trace lutra.Trace
---@return lutra.Table # the slices of threads that never end, each with its `dur` until the trace does
function slices.unfinished(trace)
  return trace.marks
    :ensure("tid")
    :where("kind == 'unfinished' and tostring(track) == tostring(tid)")
    :with("dur = $last - ts", { last = trace:span():get "last" or 0 })
end

-- The times that are added up, each with the condition for the states that count.
local COUNTED = { io_wait = "io_wait == 1", traced = "true" }
for _, doing in ipairs(kernel.DOINGS) do
  COUNTED[doing] = ("doing == '%s'"):format(doing)
end

---Deep slices each hold many states, so a slice's times are the differences of its thread's running totals. A total
---at an instant is that at the end of the state around it, less what is `left` of that state.
---@param spans lutra.Table # ts, dur, tid
---@param states lutra.Table # ts, dur, tid, doing, io_wait
---@return lutra.Table # for each span, the COUNTED
local function times_within(spans, states)
  local totals, at_instant, differences = {}, {}, {}
  for name, condition in pairs(COUNTED) do
    totals["total_" .. name] = ("sum(if %s then number(dur) else 0 end)"):format(condition)
    at_instant[name] = ("(total_%s - (if %s then left else 0 end)) or 0"):format(name, condition)
    differences[name] = ("zero(dur) + (end_%s - %s)"):format(name, name)
  end
  states = states:over("tid", totals):with("stop = ts + dur"):drop "dur"
  local function totals_at(time, prefix)
    local columns = {}
    for name, definition in pairs(at_instant) do
      columns[prefix .. name] = definition
    end
    return spans
      :select({ ts = time, "tid" })
      :asof(states, "tid")
      :with("left = max(number(stop - ts), 0)")
      :select(columns)
  end
  return spans:beside(totals_at("ts", "")):beside(totals_at("ts + dur", "end_")):select(differences)
end

---@param trace lutra.Trace
---@param rows lutra.Table # slices
---@return lutra.Table # with the TIMES; all of an async slice is `not_traced`
function slices.with_states(trace, rows)
  local spans =
    rows:ensure("tid", "async"):select("ts", "dur", "tid = if not async then tid end"):drop "raw"
  local states = trace
    :need("states")
    :ensure("io_wait")
    :semi_join(spans, "tid")
    :map("state", "doing:text", kernel.doing)
    :select("ts", "dur", "tid", "doing", "io_wait")
    :drop("raw")
    :where("ts and dur")
    :by_time()
  local times = spans:beside(times_within(spans, states)):with "not_traced = dur - traced"
  return rows:beside(times:select(slices.TIMES))
end

---Cuts spans of threads where what they are in changes.
---@param rows lutra.Table # ts, dur, tid, and any more
---@param inner_spans lutra.Table # ts, dur, tid, and the columns to add
---@return lutra.Table # in no order; the added columns are those of the innermost span, or null
function slices.cut_by(rows, inner_spans)
  local reach = rows:group("tid", { "_first = min(ts)", "_last = max(ts + dur)" })
  local near =
    inner_spans:join(reach, "tid"):where("ts < _last and ts + dur > _first"):drop("_first", "_last")
  local inner = overlaps.innermost(near, "tid")
  return overlaps.cut_by(rows, inner, "tid")
end

return slices
