-- How long woken threads wait for a CPU.
local coverage = require "lutra.analyses.coverage"
local handlers = require "lutra.models.kernel.handlers"
local kernel = require "lutra.models.kernel.threads"
local queues = require "lutra.analyses.why.queues"
local ranks = require "lutra.analyses.common.ranks"
local validate = require "lutra.analyses.common.validate"

local latency = {}

---@class lutra.LatencyOptions: lutra.Options
---@field min_count? integer

local STATISTICS = { "count = count()", "p50 = p50(dur)", "p99 = p99(dur)", "max = max(dur)" }

---@param trace lutra.Trace
---@param options lutra.Selection
---@return lutra.Table # the states from a wake-up to the switch-in
local function chosen_waits(trace, options)
  trace:will_read("states", "threads", "irqs")
  return trace:owned_by(kernel.wakeup_waits(trace, options), options)
end

---@param options lutra.Options
---@return string # "tid", "pid", "name" or "rank"
local function key_of(options)
  local by = validate.choice("by", options.by, { "tid", "pid", "process", "name", "rank" })
  if by == "process" then
    return "pid"
  end
  return by
end

---@param rows lutra.Table # with the STATISTICS
---@param keys string[]
---@param options lutra.LatencyOptions
---@return lutra.Table # the columns of the answer, without the rare keys
local function as_answer(rows, keys, options)
  return rows
    :select(keys)
    :beside(rows:select("count", "p50", "p99", "max", "since"))
    :where("count >= $least", { least = options.min_count or 1 })
end

---@param trace lutra.Trace
---@param options? lutra.LatencyOptions # `by` is "tid", "pid", "name" or "rank"
---@return lutra.Table # that key, name, count, p50, p99, max, and the events `since` which the waits are counted
function latency.of(trace, options)
  options = options or {}
  local by, waits = key_of(options), chosen_waits(trace, options)
  local rows, keys
  if by == "pid" then
    local sums = kernel.with_names(trace, waits:select("tid", "dur")):group("pid", STATISTICS)
    rows = kernel.with_process_names(trace, sums):rename { name = "process_name" }
    keys = { "pid", "name" }
  elseif by == "name" then
    rows = kernel.with_names(trace, waits:select("tid", "dur")):group("name", STATISTICS)
    keys = { "name" }
  elseif by == "rank" then
    rows = ranks.of_threads(trace, waits:select("tid", "dur")):group("rank", STATISTICS)
    keys = { "rank" }
  else
    rows, keys = kernel.with_names(trace, waits:group("tid", STATISTICS)), { "tid", "name" }
  end
  local since = waits:group("wake_event"):value "concat(wake_event, ' or ')" or ""
  rows = as_answer(rows:with("since = $since", { since = since }), keys, options)
  rows = rows:sort("-p99", keys[1])
  if by == "rank" then
    rows = ranks.noted(rows)
  end
  return rows:with_note(coverage.note_on_states(trace))
end

---@param trace lutra.Trace
---@param waits lutra.Table # some of its states
---@return lutra.Table # for each, the `cpu` that it ends on and its main cause
local function causes_of(trace, waits)
  local numbered = waits:select("ts", "dur", "tid", "state_id = row()", "prev_cpu = nil")
  local runs = trace.states:semi_join(waits, "tid"):ensure("cpu"):where "cpu"
  local ends = numbered:select("ts = ts + dur", "tid"):asof(runs:select("ts", "tid", "cpu"), "tid")
  local ranges = queues.of(trace, numbered:beside(ends:select "next_cpu = cpu"))
  return numbered
    :select("state_id")
    :beside(ends:select "cpu")
    :join(queues.main_causes(queues.with_holders(trace, ranges), "state_id"), "state_id")
    :select("cpu", "cause", "cause_dur = total", "handler", "other_tid", "other_prio")
end

---@param waits lutra.Table
---@param most? integer
---@return lutra.Table # that many, the longest first
local function longest(waits, most)
  if most and #waits > most then
    -- That many threads have a wait of this length or more, so the shorter ones need no sorting.
    local maxima = waits:group("tid", "dur = max(dur)"):sort("-dur"):head(most)
    if #maxima == most then
      waits = waits:where("dur >= $least", { least = maxima:get("dur", most) })
    end
  end
  return waits:sort("-dur"):head(most or #waits)
end

---@param trace lutra.Trace
---@param options? lutra.Selection
---@param most? integer # only this many of the longest
---@return lutra.Table # a row for each wait, the longest first: ts, dur, tid, name, prio, woken_by, cpu, the `cause`
---that took the most of it and its `cause_dur`, handler, other_tid and other_prio
function latency.waits(trace, options, most)
  local waits = longest(chosen_waits(trace, options or {}), most):ensure("waker", "prio")
  local wakers = waits
    :select("waker")
    :beside(kernel.labels(trace, waits:select "tid = waker"))
    :beside(handlers.waking(trace, waits:select("ts", "tid", "event = wake_event")))
    :select "woken_by = if waker > 0 then label else handler or 'an interrupt' end"
  return kernel
    .with_names(trace, waits)
    :select("ts", "dur", "tid", "name", "prio")
    :beside(wakers)
    :beside(causes_of(trace, waits))
    :with_note(coverage.note_on_states(trace))
end

---An id means nothing in another trace, so the waits go by the name of their thread or process, or by rank.
---@param trace lutra.Trace
---@param options? lutra.LatencyOptions
---@return lutra.Table # for `merged`
function latency.sketch(trace, options)
  options = options or {}
  local waits = kernel.with_names(trace, chosen_waits(trace, options))
  if key_of(options) == "pid" then
    waits = kernel.with_process_names(trace, waits):with "name = process_name"
  elseif key_of(options) == "rank" then
    return ranks.of_threads(trace, waits):sketch({ "rank", "since = wake_event" }, "dur")
  end
  return waits:sketch({ "name", "since = wake_event" }, "dur")
end

---@param sketches lutra.Table # of several traces, end to end
---@param options? lutra.LatencyOptions
---@return lutra.Table # as `of` gives by name, or by rank
function latency.merged(sketches, options)
  options = options or {}
  local key = "name"
  if key_of(options) == "rank" then
    key = "rank"
  end
  local as_text = { _key = ("tostring(%s) or ''"):format(key) } -- a null would match nothing in a join
  local events =
    sketches:distinct({ key, "since" }):group(as_text, { since = "concat(since, ' or ')" })
  local rows = sketches:unsketch({ key }):with(as_text):join(events, "_key"):drop "_key"
  return as_answer(rows, { key }, options):sort "-p99"
end

return latency
