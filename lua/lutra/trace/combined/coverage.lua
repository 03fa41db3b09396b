-- What a combined trace lacks because the kernel was recorded for only a part of it.
local common = require "lutra.trace.common"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local new_builder = require "lutra.table.builder"

---@param parts lutra.Part[]
---@param cpus_of fun(trace: lutra.Trace): lutra.Table # with `cpu`
---@return lutra.Table # ts, dur, cpu, name: when each file recorded each of those CPUs
local function recorded_by(parts, cpus_of)
  local rows = new_builder { "ts:instant", "dur:duration", "cpu:int", "name:text" }
  for _, part in ipairs(parts) do
    for _, cpu in cpus_of(part.trace):group("cpu"):rows() do
      rows:add(part.first + part.offset, part.last - part.first, cpu, part.trace.name)
    end
  end
  return rows:finish()
end

---@param trace lutra.Trace
---@return lutra.Table
local function with_switches(trace)
  return trace.switches
end

---@param trace lutra.Trace
---@return lutra.Table # also the CPUs that were recorded and had no events
local function with_coverage(trace)
  return trace:optional("coverage", "cpu", "recorded"):where "cpu and recorded"
end

local TWICE =
  "%s and %s both hold the switches of CPU %d at one time; a trace can have only one capture of a kernel"

local coverage = {}

---@param parts lutra.Part[] # those that have switches
function coverage.refuse_twice(parts)
  if #parts > 1 then
    local rows = recorded_by(parts, with_switches):with "file = row()"
    local both = rows
      :intersect(rows:rename { other = "name", other_file = "file" }, "cpu")
      :where "file < other_file"
    if #both > 0 then
      errors.fail(TWICE:format(both:get "name", both:get "other", both:get "cpu"))
    end
  end
end

---@param trace lutra.Trace # the combined one
---@param parts lutra.Part[] # those that have switches
---@return lutra.Table # rows of `coverage`
function coverage.outside(trace, parts)
  local recorded = recorded_by(parts, with_switches)
  if #parts > 1 then
    recorded = recorded:concat(recorded_by(parts, with_coverage))
  end
  local ends = trace:span():with("slack = $slack", { slack = common.SLACK }):record()
  local gaps = recorded:group("cpu"):cross_join(trace:between()):subtract(recorded, "cpu")
  if #gaps == 0 then
    return gaps
  end
  return gaps
    :with("is_at_end = ts == $first or ts + dur == $last", ends)
    :where("not is_at_end or dur > $slack", ends)
    :select(
      "ts",
      "dur",
      "cpu",
      "recorded = false",
      "cause = if is_at_end then 'other file' else 'between files' end"
    )
end

---A slice that begins in one file of markers may end in the time before the next.
---@param parts lutra.Part[] # all
---@return lutra.Table # rows of `coverage`
function coverage.between_markers(parts)
  local of_markers = lists.filter(parts, function(part)
    return part.has_host_ids and not part.has_switches
  end)
  if #of_markers < 2 then
    return common.nothing()
  end
  local recorded = recorded_by(of_markers, with_coverage)
  return recorded
    :group({}, { "start = min(ts)", "dur = max(ts + dur) - start" })
    :select("ts = start", "dur")
    :subtract(recorded:union())
    :cross_join(recorded:group "cpu")
    :with { "recorded = false", "cause = 'between files'" }
end

return coverage
