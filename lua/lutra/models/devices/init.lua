-- An accelerator's work: what kind it is, which code asked for it, and which step it belongs to.
local context = require "lutra.models.devices.context"
local coverage = require "lutra.models.common.coverage"
local lutra = require "lutra"
local memory = require "lutra.models.devices.memory"
local overlaps = require "lutra.models.common.overlaps"
local short_name = require "lutra.models.devices.short_name"

-- stylua: ignore
local takes = {
  -- `kind` is compute, communication, copy, or other for work whose kind the trace does not tell. The launch
  -- is the host's call that started the work, and the origin is when the program asked for it, if that was earlier.
  -- Collectives match across ranks by their `collective_id`, or else by their order in their step and `group`.
  device_work    = { "ts", "dur", "name", "kind", "device", required = true, as_given = true,
                     optional = { "stream", "launch_ts", "launch_dur", "launch_track", "operator", "step", "rank",
                                  "origin_ts", "origin_track", "world_size", "collective", "collective_id", "group",
                                  "group_size", "bytes" } },
  -- A step with no `device` is of them all. `window` is its length on the device, where the work does not show that.
  -- One with a `pid` holds only the work with that `pid`.
  device_steps   = { "ts", "dur", "step", optional = { "device", "window", "pid" }, as_given = true },
  -- `role` is operator, annotation, function (of Python) or call (of the device's runtime).
  host_work      = { "ts", "dur", "name", optional = { "track", "role", "shape" }, as_given = true },
  -- An instant in an operator of the backward pass, and one in its forward operator.
  backward_links = { "ts", "track", "forward_ts", "forward_track", as_given = true },
  device_memory  = { "ts", "device", optional = { "allocated", "reserved", "track", "operator" } },
  -- A gap with no `device` and no `cpu` is on every device.
  coverage       = coverage.TAKEN,
}

-- stylua: ignore
local gives = {
  device_work   = { "ts", "dur", "name", "short_name", "kind", "device", "stream", "step", "operator", "launch_ts",
                    "launch_dur", "launch_track", "delay", "rank", "origin_ts", "world_size", "collective", "group",
                    "launch_tid", "origin_track", "module", "annotation", "python_function", "shape", "group_size",
                    "bytes", "collective_id", more = true },
  coverage      = coverage.COLUMNS,
  device_steps  = { "ts", "dur", "step", "device", "window" },
  host_work     = { "ts", "dur", "name", "track", "role", "shape" },
  device_memory = { "ts", "device", "allocated", "reserved", "track", "operator" },
  counters      = { "ts", "name", "value", "unit" },
}

---@type table<string, lutra.ModelMaker>
local tables = {}

---A device runs behind its host, so work belongs to the step that holds its origin. Work with no origin follows the
---last with one on its stream; if there is none, it was launched before the recording. Only in a trace with no origins
---at all does work go by its own start.
---@param work lutra.Table # in order of time
---@param steps lutra.Table
---@return lutra.Table
local function in_steps(work, steps)
  if #steps == 0 or work:value "count(step)" > 0 then
    return work
  end
  local keys = {}
  if steps:value "count(device)" > 0 then
    keys = { "device" }
  end
  if steps:value "count(pid)" > 0 then
    table.insert(keys, "pid")
  end
  local spans = steps:select("ts", "stop = ts + dur", "step", table.unpack(keys))
  local with_origins = work:value "count(origin_ts)"
  local asked = work:select("ts", table.unpack(keys))
  if with_origins > 0 then
    asked = work:select("ts = origin_ts", table.unpack(keys))
  end
  -- Unlike `enclosing`, this takes only the latest step to start, even where steps overlap.
  local rows = work:beside(asked:asof(spans, keys):select "step = if ts < stop then step end")
  if with_origins == 0 or with_origins == #work then
    return rows
  end
  return rows
    :over({ "device", "stream" }, "leader = last(if origin_ts then row() end)")
    :with("step = step[leader]")
    :drop "leader"
end

---@param work lutra.Table
---@return lutra.Table # with `short_name`; a copy's name says what it copies, so it stays whole
local function with_short_names(work)
  return work
    :map("name", "short:text", short_name)
    :with "short_name = if kind == 'copy' then name else short end"
end

---@param work lutra.Table
---@return lutra.Table # with `launch_tid`, where the track of the launch is a thread's id
local function with_launching_threads(work)
  return work:map("launch_track", "launch_tid:int", function(track)
    return math.tointeger(tonumber(track))
  end)
end

---@param work lutra.Table
---@return lutra.Table # in which the origin is the launch, unless the format knows an earlier one
local function with_origins(work)
  if work:value "count(origin_ts)" == 0 then
    return work:with { "origin_ts = launch_ts", "origin_track = launch_track" }
  end
  return work:with {
    "origin_track = if origin_ts and origin_track then origin_track else launch_track end",
    "origin_ts = origin_ts or launch_ts",
  }
end

function tables.device_work(trace, given)
  local work = with_origins(given.device_work:where("ts and dur >= 0"):sort "ts")
  return context
    .added_to(in_steps(work, given.device_steps), trace, given)
    :with("delay = max(ts - launch_ts - (launch_dur or 0), 0)")
    :defer("short_name", with_short_names)
    :defer("launch_tid:int", with_launching_threads)
end

function tables.device_steps(_, given)
  return given.device_steps:sort "ts"
end

function tables.host_work(_, given)
  return context.with_roles(given.host_work)
end

function tables.device_memory(trace, given)
  return memory.with_operators(trace, given.device_memory)
end

function tables.counters(trace)
  return memory.counters(trace.device_memory)
end

---A device that seems idle just before or after a gap may have been busy, so such a pause is a gap too.
---@param work lutra.Table
---@param stated lutra.Table # the gaps that the format knows of
---@return lutra.Table # ts, dur, device, cause
local function gaps_of(work, stated)
  local on_all =
    stated:where("not device"):select("ts", "dur", "cause"):cross_join(work:group "device")
  local gaps = stated:where("device"):concat(on_all):select("ts", "dur", "device", "cause")
  local pauses = overlaps.pauses(work:select("ts", "dur", "device"), "device"):with "pause = row()"
  local touched = pauses:intersect(gaps, "device"):group("pause", "cause = first(cause)")
  local doubtful = pauses:join(touched, "pause"):where "cause"
  return coverage.disjoint(gaps:concat(doubtful), "device")
end

function tables.coverage(trace, given)
  local others, work = given.coverage:where "cpu", trace.device_work
  if #work == 0 then
    return others
  end
  local lives = work
    :group("device", { "start = min(ts)", "dur = max(ts + dur) - start", "rank = first(rank)" })
    :select("ts = start", "dur", "device", "rank")
  local stated = given.coverage:where "not cpu and not recorded"
  if #stated == 0 then
    return others:concat(lives:with "recorded = true")
  end
  local gaps = gaps_of(work, stated):intersect(lives, "device")
  local rows =
    lives:subtract(gaps, "device"):with("recorded = true"):concat(gaps:with "recorded = false")
  return others:concat(rows:sort("device", "ts"))
end

return lutra.model {
  summary = "Accelerators: their work, its launches, steps and memory",
  each_file = true,
  takes = takes,
  gives = gives,
  tables = tables,
  unchecked = { "device_work", "device_steps", "host_work", "backward_links", "device_memory" },
}
