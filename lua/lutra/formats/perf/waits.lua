-- How long a thread is off its CPU, where no tracepoints give the kernel's model its switches.
local fields = require "lutra.formats.perf.fields"
local file_of = require "lutra.formats.perf.file"
local losses_of = require "lutra.formats.perf.losses"

local waits = {}

local MISC = { leaves = 1 << 13, is_preempted = 1 << 14 }

---@param trace lutra.Trace
---@return lutra.Table # ts, tid, and whether the thread `enters`; one that is preempted has the `state` R
function waits.switches(trace)
  return fields.others(trace, "switch", "switch_on_cpu"):where("time and tid > 0"):select({
    "ts",
    "tid",
    "enters = misc & $leaves == 0",
    "state = if misc & $is_preempted > 0 then 'R' end",
  }, MISC)
end

---@param trace lutra.Trace
---@param rows lutra.Table # ts, dur
---@return lutra.Table # in which a wait that lies across a loss has no `dur`
local function unless_lost(trace, rows)
  local losses = losses_of(trace):select("ts", "lost = ts"):drop "raw"
  local latest = rows:select("ts = ts + dur"):asof(losses):select "lost"
  return rows:beside(latest):with("dur = if not (lost > ts) then dur end"):drop "lost"
end

---@param trace lutra.Trace
---@param switches lutra.Table # from `waits.switches`
---@return lutra.Table # ts, dur, tid, state: each time that a thread leaves
function waits.between(trace, switches)
  local rows =
    switches:over("tid", "dur = if next(enters) then next(ts) - ts end"):where "not enters"
  return unless_lost(trace, rows:select("ts", "dur", "tid", "state"))
end

---A switch's sample comes just before the record of the thread's leaving.
---@param leaves lutra.Table # ts, tid
---@param switches lutra.Table
---@return lutra.Table # for each: its `dur` and `state`
local function until_entering(leaves, switches)
  return leaves
    :select("ts", "tid", "leaf = row()")
    :concat(switches)
    :drop("raw")
    :sort("ts")
    :over(
      "tid",
      { "then_leaves = next(enters) == false", "entered = if next(enters) then next(ts) end" }
    )
    :over("tid", {
      "dur = (if then_leaves then next(entered) else entered end) - ts",
      "state = if then_leaves then next(state) end",
    })
    :where("leaf")
    :sort("leaf")
    :select("dur", "state")
end

---@param trace lutra.Trace
---@param samples lutra.Table # of all events, in order of time, with ts, tid and `is_switch`
---@param switches lutra.Table # from `waits.switches`
---@return lutra.Table # the samples of switches, with a `dur` and a `state` if the file tells
function waits.of_samples(trace, samples, switches)
  local file, leaves = file_of(trace), samples:where "is_switch"
  if #switches > 0 then
    return unless_lost(trace, leaves:beside(until_entering(leaves, switches)))
  elseif file.features.hiperf_off_cpu or file.meta.trace_offcpu == "true" then
    -- With no records of switches, these recorders' own reports end a wait at the thread's next sample.
    return unless_lost(trace, samples:over("tid", "dur = next(ts) - ts"):where "is_switch"):ensure "state"
  end
  return leaves:ensure("dur", "state")
end

return waits
