-- What each CPU, thread, stream or rank did in a window, as spans in lanes.
local cpus = require "lutra.analyses.timeline.cpus"
local devices = require "lutra.analyses.timeline.devices"
local lutra = require "lutra"
local mpi = require "lutra.analyses.timeline.mpi"
local threads = require "lutra.analyses.timeline.threads"
local validate = require "lutra.analyses.common.validate"

local timeline = {}

---What a kind of lane gives. Every table has the lane's `key`, and those of spans have `ts` and `dur`.
---@class lutra.LaneSource
---@field lanes lutra.Table # in the order in which to show them, with a `label`, their ids, and a `weight` to choose by
---@field layers lutra.Table[] # spans with a `state`. Those of one layer do not overlap, and hide those of later layers
---@field names lutra.Table # spans with a `name`
---@field is_complete? boolean # whether time in no layer was not traced
---@field extent? lutra.Table # the spans that the window covers by default, if not the whole trace

---@param trace lutra.Trace
---@param name string
---@return boolean
local function has_rows(trace, name)
  return trace:has(name) and #trace[name] > 0
end

---@param trace lutra.Trace
---@param options lutra.Options
---@return string
local function usual_kind(trace, options)
  if options.thread or options.process then
    return "thread"
  elseif has_rows(trace, "mpi_calls") then
    return "rank"
  elseif has_rows(trace, "device_work") then
    if #trace:split_by_rank() > 1 then
      return "rank"
    end
    return "stream"
  elseif has_rows(trace, "sched") then
    return "cpu"
  end
  return "thread"
end

---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.LaneSource
local function source_of(trace, options)
  local by = validate.choice(
    "by",
    options.by or usual_kind(trace, options),
    { "cpu", "thread", "stream", "rank" }
  )
  if by == "cpu" then
    return cpus(trace, options)
  elseif by == "thread" then
    return threads(trace, options)
  elseif by == "stream" then
    return devices(trace, options, { "rank", "device", "stream" })
  elseif has_rows(trace, "mpi_calls") then
    return mpi(trace, options)
  elseif trace:optional("device_work", "rank"):value "count(rank)" == 0 then
    lutra.fail(trace.name .. " has no ranks with MPI calls or work of a device; try --by thread")
  end
  return devices(trace, options, { "rank", "device" })
end

---@param trace lutra.Trace
---@param options lutra.Options
---@param extent? lutra.Table
---@return { from: integer, to: integer } # within the trace
local function window_of(trace, options, extent)
  local asked, whole = trace:window(options), trace:span():record()
  local first, last = whole.first or 0, whole.last or 0
  local from, to = asked.from or first, asked.to or last
  if extent and not (asked.from or asked.to) then
    from, to = extent:value "min(ts)" or from, extent:value "max(ts + dur)" or to
  end
  from = math.max(from, first)
  return { from = from, to = math.max(math.min(to, last), from) }
end

---@param trace lutra.Trace
---@param source lutra.LaneSource
---@param lanes lutra.Table # `key`
---@param window { from: integer, to: integer }
---@return lutra.Table # ts, dur, key, state; no two of a lane overlap
local function states_of(trace, source, lanes, window)
  local layers = { table.unpack(source.layers) }
  if source.is_complete then
    local all = trace:between(window.from, window.to):cross_join(lanes)
    table.insert(layers, all:with "state = 'not traced'")
  end
  local states
  for _, layer in ipairs(layers) do
    local spans = layer:select("ts", "dur", "key", "state"):drop("raw"):semi_join(lanes, "key")
    spans = trace:narrow(spans, window):where "dur > 0"
    if states then
      states = states:concat(spans:subtract(states, "key"))
    else
      states = spans
    end
  end
  return states
end

---A row has a `state` or a `name`. States are cut to the window, and named spans are whole.
---@param trace lutra.Trace
---@param options? lutra.Options # `by` is "cpu", "thread", "stream" or "rank"; `top` is the most lanes
---@return lutra.Table # lane, label, the lane's ids, ts, dur, state and name; in no order
---@return { from: integer, to: integer } window
function timeline.spans(trace, options)
  options = options or {}
  local source = source_of(trace, options)
  local window = window_of(trace, options, source.extent)
  local lanes = source.lanes
    :with("lane = row()")
    :sort("-weight")
    :head(validate.top(options, #source.lanes))
    :sort("lane")
    :with "lane = row()"
  local keys = lanes:select "key"
  local names = source.names:select("ts", "dur", "key", "name"):drop("raw"):semi_join(keys, "key")
  local spans = states_of(trace, source, keys, window)
    :concat(trace:overlapping(names:where "name and dur", window))
    :join(lanes:select("key", "lane"), "key")
  local rows = lanes
    :select("lane", "label")
    :beside(lanes:drop("key", "weight", "raw"))
    :pick(spans, "lane")
    :beside(spans:select("ts", "dur", "state", "name"))
  if #lanes < #source.lanes then
    local note = "These are the busiest %d of %d lanes; --top 0 shows all."
    rows = rows:with_note(note:format(#lanes, #source.lanes))
  end
  return rows, window
end

return timeline
