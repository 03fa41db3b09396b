-- How long a thread is off its CPU, by perf's own records of switches.
local fields = require "lutra.formats.perf.fields"
local file_of = require "lutra.formats.perf.file"
local losses_of = require "lutra.formats.perf.losses"
local lutra = require "lutra"
local records = require "lutra.formats.perf.records"

local waits = {}

local MISC = { leaves = 1 << 13, is_preempted = 1 << 14 }

---@type lutra.TableOf
local switch_records = lutra.cached(function(trace)
  return fields.others(trace, "switch", "switch_on_cpu")
end)

---@param trace lutra.Trace
---@return lutra.Table # ts, tid, and whether the thread `enters`; one that is preempted has the `state` R
function waits.switches(trace)
  return switch_records(trace):where("time and tid > 0"):select({
    "ts",
    "tid",
    "enters = misc & $leaves == 0",
    "state = if misc & $is_preempted > 0 then 'R' end",
  }, MISC)
end

---Records are lost at some time after the one before the loss in its CPU's buffer.
---@param trace lutra.Trace
---@return lutra.Table # ts, dur
local function lost_ranges(trace)
  local losses = losses_of(trace):where "ts"
  if #losses == 0 then
    return losses:select("ts", "dur = duration(0)")
  end
  local place = { "before = ts", "ts = position(raw)", "cpu = cpu or -1" }
  local all = fields.samples(trace):concat(switch_records(trace)):select(place)
  local earlier = losses:select(place):drop "before":asof(all, "cpu"):select "before"
  return losses
    :beside(earlier)
    :with({ "stop = ts", "ts = min(before or instant(0), ts - 1)" })
    :select("ts", "dur = stop - ts")
end

---perf writes each CPU's buffer in turn. A round has all the records up to the latest time in the round before it.
---@param trace lutra.Trace
---@return integer # the time up to which a file that is cut lacks no records
local function whole_until(trace)
  local file = file_of(trace)
  if not file.is_cut then
    return math.maxinteger
  end
  local rounds =
    records.of_type(file.others, "round_end"):select("stop = position(raw)"):values "stop"
  local earlier = { stop = rounds[#rounds - 1] or 0 }
  return switch_records(trace)
    :concat(fields.samples(trace))
    :value("max(if position(raw) < $stop then ts end)", earlier) or 0
end

---@param trace lutra.Trace
---@param rows lutra.Table # ts, dur
---@return lutra.Table # in which a wait has no `dur` if any records in it may be missing
local function unless_lost(trace, rows)
  local numbered = rows:with "wait = row()"
  local doubtful = numbered
    :select("ts", "dur", "wait")
    :intersect(lost_ranges(trace))
    :group("wait", "is_doubtful = count() > 0")
  return numbered
    :join(doubtful, "wait")
    :with(
      "dur = if not is_doubtful and number(ts + dur) <= $stop then dur end",
      { stop = whole_until(trace) }
    )
    :drop("wait", "is_doubtful")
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
