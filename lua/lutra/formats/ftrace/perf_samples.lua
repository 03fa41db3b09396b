-- The samples in the text of perf script, and the stacks under its tracepoints.
local bare_name = require "lutra.formats.common.perf_event_name"
local call_stacks = require "lutra.formats.common.call_stacks"
local perf_frames = require "lutra.formats.ftrace.perf_frames"
local perf_heads = require "lutra.formats.ftrace.perf_heads"

-- The kernel's default for kernel.perf_event_max_stack.
local MOST_FRAMES = 127

---Two spellings are different events if one thread has samples of both, as with cycles:u and cycles:k.
---@param rows lutra.Table # with `spelling` and `tid`
---@return lutra.Table # with `bare` and `event`
local function with_events(rows)
  rows = rows:map("spelling", "bare:text", bare_name)
  local shared = rows
    :group({ "tid", "bare", "spelling" })
    :group({ "tid", "bare" }, "spellings = count()")
    :where("spellings > 1")
    :group "bare"
  return rows:with(
    "event = if bare in $shared then spelling else bare end",
    { shared = shared:values "bare" }
  )
end

---A file may be cut inside a frame's name, and then its last stack would end in a function that does not exist.
---@param trace lutra.Trace
---@param rows lutra.Table # with `lines`
---@return lutra.Table
local function without_cut(trace, rows)
  if #rows == 0 or perf_heads.ends_whole(trace.source) then
    return rows
  end
  local last = rows:value "max(position(raw))"
  trace:report {
    kind = "cut_sample",
    message = "a sample left out because the file ends inside it",
    rows = rows:where("position(raw) == $last", { last = last }),
  }
  return rows:where("position(raw) ~= $last", { last = last })
end

---Without -g, a sample's one frame ends its head.
---@param trace lutra.Trace
---@param rows lutra.Table # with `lines` and `payload`
---@return lutra.Table # `stack_frames`
---@return lutra.Table # the rows, with `frame` and `flaw`
local function with_frames(trace, rows)
  local under = rows:where "#lines > 0"
  local alone = rows:where "#lines == 0"
  alone = alone:beside(perf_frames.told(alone):drop "raw")
  local in_head = alone:where("is_frame"):with "lines = payload"
  local framed = under:concat(in_head)
  local frames, leaves = perf_frames.chained(trace, framed)
  framed = framed:beside(leaves):with({
    "flaw = if is_frame then 'no callers' elseif is_damaged then 'broken' "
      .. "elseif depth == $most and depth == $deepest then 'cut' end",
  }, { most = MOST_FRAMES, deepest = leaves:value "max(depth)" or 0 })
  return frames, framed:concat(alone:where "not is_frame"):sort "position(raw)"
end

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@param heads lutra.Table # the lines of events, with or without times
---@return lutra.RecordedStacks
return function(trace, kernel, heads)
  local all = heads
    :select("ts", "cpu", "tid", "pid", "lines = indented(raw)")
    :match("raw", perf_heads.rule())
    :where "spelling and not starts(spelling, 'PERF_RECORD_')"
  local rows = with_events(without_cut(trace, all))
    :where("#lines > 0 or not contains(bare, ':')") -- a tracepoint is a sample only if it has a stack
    :with({
      "period = if period < 1 << 48 then period end",
      "weight = if bare in {'cpu-clock', 'task-clock'} then duration(period) end",
    })
  local frames, events = with_frames(trace, rows)
  local stacks = call_stacks.of_events(trace, kernel, frames, events:where "bare ~= 'offcpu-time'")
  -- perf record --off-cpu adds up the waits in each stack, and gives the sums false times.
  local sums = events
    :where("bare == 'offcpu-time'")
    :select("ts = null(ts)", "tid", "frame", "flaw", "dur = duration(period)")
  stacks.wait_events = stacks.wait_events:concat(sums)
  return stacks
end
