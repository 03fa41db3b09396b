-- How long woken threads wait for a CPU.
local coverage = require "lutra.analyses.coverage"
local kernel = require "lutra.models.kernel.threads"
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
  trace:will_read("states", "threads")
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
