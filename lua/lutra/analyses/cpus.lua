-- Each CPU's time: in threads, in handlers, idle and not traced; at which frequency, and in which idle state.
local coverage = require "lutra.analyses.coverage"
local interrupts = require "lutra.analyses.interrupts"
local kernel = require "lutra.models.kernel.threads"
local lutra = require "lutra"

local cpus = {}

-- `slot` is the bucket as a key that is never null, since a null matches nothing in a join.
local SLOT, KEY = "slot = number(bucket) or 0", { "slot", "cpu" }
local MEAN_FREQUENCY = "round(sum(1.0 * frequency * dur) / sum(dur))"

---The table `counters` has these too, among many more that cost time to read.
---@param trace lutra.Trace
---@param name "cpu_frequency"|"cpu_idle"
---@return lutra.Table # ts, dur, cpu, value
local function power_states(trace, name)
  if trace:has "power" and trace.power:has "cpu" then
    return trace:with_durations(trace.power:where("name == $name and cpu", { name = name }))
  end
  return trace
    :optional("counters", "ts", "dur", "name", "cpu", "value")
    :where("name == $name and cpu", { name = name })
end

---How fast each CPU ran, and when.
---@param trace lutra.Trace
---@return lutra.Table # ts, dur, cpu, and its `frequency` in kHz
function cpus.frequencies(trace)
  return power_states(trace, "cpu_frequency"):select("ts", "dur", "cpu", "frequency = round(value)")
end

---@param trace lutra.Trace
---@param spans lutra.Table
---@param options lutra.Options
---@return lutra.Table # cut to the window and the buckets, with `slot`
local function cut(trace, spans, options)
  return trace:in_buckets(trace:narrow(spans, trace:window(options)), options.every):with(SLOT)
end

---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.Table # the sched slices of the threads that are asked for
local function chosen_sched(trace, options)
  return kernel.narrowed(
    trace,
    trace:owned_by(trace:need "sched", options),
    { where = options.where }
  )
end

---@param trace lutra.Trace
---@param spans lutra.Table # with `cpu`
---@return lutra.Table # their parts in which no interrupt handler runs
local function outside_handlers(trace, spans)
  local handled = interrupts.times(trace)
  if #handled == 0 then
    return spans
  end
  return spans:subtract(handled, "cpu")
end

---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.Table # ts, dur, cpu
local function busy_spans(trace, options)
  local runs = chosen_sched(trace, options):where("tid ~= 0"):select("ts", "dur", "cpu")
  return outside_handlers(trace, runs)
end

---@param options lutra.Options
---@return boolean
local function chooses_threads(options)
  return (options.where or options.process or options.thread) ~= nil
end

---Every CPU with any event, or that the capture is known to lack. If threads are chosen, only those that they run on.
---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.Table # `cpu`
local function listed_cpus(trace, options)
  if chooses_threads(options) then
    return chosen_sched(trace, options):group "cpu"
  end
  local seen = trace:optional("events", "cpu")
  if seen:value "count(cpu)" == 0 then
    seen = trace.sched
  end
  return seen:group("cpu"):concat(coverage.gaps(trace):select "cpu"):group "cpu"
end

---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.Table # a row for each bucket and CPU: bucket, slot, cpu, and the `length` of the bucket or the window
local function grid_of(trace, options)
  local window = trace:window(options)
  local buckets = trace:in_buckets(trace:between(window.from, window.to), options.every)
  return buckets
    :select("bucket", SLOT, "length = dur")
    :cross_join(listed_cpus(trace, options):where("cpu"):sort "cpu")
end

---@param rows lutra.Table # with `bucket` first
---@param options lutra.Options
---@return lutra.Table # without that, unless buckets are asked for
local function without_unused_bucket(rows, options)
  if options.every then
    return rows
  end
  return rows:drop "bucket"
end

---@param trace lutra.Trace
---@param options lutra.Options
---@param grid lutra.Table
---@return lutra.Table # with `irq` and `softirq`, each null if no such handler was recorded; and as `in_use`, the part
---of them that counts for `use`
local function with_handlers(trace, options, grid)
  local all = interrupts.times(trace)
  local known = all:group(
    {},
    { hard = "count(kind ~= 'soft') > 0", soft = "count(kind == 'soft') > 0" }
  )
  local times = cut(trace, all, options):group(KEY, {
    irq = "sum(if kind ~= 'soft' then dur end)",
    softirq = "sum(if kind == 'soft' then dur end)",
  })
  local in_use = all:subtract(coverage.gaps(trace), "cpu")
  if chooses_threads(options) then
    in_use = in_use:head(0)
  end
  return grid
    :join(times, KEY)
    :join(cut(trace, in_use, options):group(KEY, { in_use = "sum(dur)" }), KEY)
    :with({
      irq = "if $hard then irq or zero(length) else null(length) end",
      softirq = "if $soft then softirq or zero(length) else null(length) end",
    }, known:record())
end

---Unless threads are chosen, the five times add up to the length of the window.
---@param trace lutra.Trace
---@param options? lutra.Options
---@return lutra.Table # cpu, busy, irq, softirq, idle, not_traced, use,
---and the mean `frequency` and `busy_frequency` in kHz
function cpus.use(trace, options)
  options = options or {}
  local busy, speeds = cut(trace, busy_spans(trace, options), options), cpus.frequencies(trace)
  local sched = cut(trace, outside_handlers(trace, trace.sched), options)
  local rows = with_handlers(trace, options, grid_of(trace, options))
    :join(sched:group(KEY, { traced = "sum(dur)", idle = "sum(if tid == 0 then dur end)" }), KEY)
    :join(cut(trace, coverage.gaps(trace), options):group(KEY, { unrecorded = "sum(dur)" }), KEY)
    :join(busy:group(KEY, { busy = "sum(dur)" }), KEY)
    :join(cut(trace, speeds, options):group(KEY, { frequency = MEAN_FREQUENCY }), KEY)
    :join(busy:intersect(speeds, "cpu"):group(KEY, { busy_frequency = MEAN_FREQUENCY }), KEY)
    :with("used = (busy or 0) + (in_use or 0)")
    :select {
      "bucket",
      "cpu",
      "busy = busy or 0",
      "idle = idle or 0",
      "not_traced = length - (traced or 0) - (irq or 0) - (softirq or 0)",
      "frequency",
      "use = if traced > 0 or not_traced == 0 then percent(100 * (used / (length - (unrecorded or 0)))) end",
      "busy_frequency",
      "irq",
      "softirq",
    }
  return without_unused_bucket(rows, options)
end

---@param trace lutra.Trace
---@param options lutra.Options
---@param spans lutra.Table # ts, dur, cpu, the column, and `span`, which is equal in the parts of one
---@param column string
---@return lutra.Table # bucket, slot, cpu, that column, and its `time`, its `share` of the window, and its `count`
local function residency(trace, options, spans, column)
  local times = cut(trace, spans, options):group(
    { "slot", "cpu", column },
    { time = "sum(dur)", count = "count_distinct(span)" }
  )
  return grid_of(trace, options)
    :join(times, KEY)
    :where("time > 0")
    :with("share = percent(100 * (time / length))")
    :sort("cpu", column)
end

---@param trace lutra.Trace
---@param options? lutra.Options
---@return lutra.Table # cpu, frequency, time, share, busy
function cpus.by_frequency(trace, options)
  options = options or {}
  local key, busy = { "slot", "cpu", "frequency" }, busy_spans(trace, options)
  local speeds = trace:need(
    cpus.frequencies(trace),
    "CPU frequencies",
    "record cpu_frequency: the category freq"
  )
  local rows = residency(trace, options, speeds:with "span = row()", "frequency")
    :join(cut(trace, busy:intersect(speeds, "cpu"), options):group(key, { busy = "sum(dur)" }), key)
    :select("bucket", "cpu", "frequency", "time", "share", "busy = busy or 0")
  return without_unused_bucket(rows, options)
end

---@param trace lutra.Trace
---@param options? lutra.Options
---@return lutra.Table # cpu, idle_state, time, share, count
function cpus.by_idle_state(trace, options)
  options = options or {}
  trace:need "sched"
  local sleeps = power_states(trace, "cpu_idle"):where "value >= 0"
  trace:need(sleeps, "idle states", "record cpu_idle: the category idle")
  local spans = sleeps:select("ts", "dur", "cpu", "idle_state = round(value)", "span = row()")
  local rows = residency(trace, options, outside_handlers(trace, spans), "idle_state"):select(
    "bucket",
    "cpu",
    "idle_state",
    "time",
    "share",
    "count"
  )
  return without_unused_bucket(rows, options)
end

---The kernel records a CPU's frequency only when it changes.
---@param trace lutra.Trace
---@param rows lutra.Table # with `cpu`
---@param options? lutra.Selection
---@return string? # a note, if the frequency of one of those CPUs is known for only a part of the window
function cpus.note_on_frequencies(trace, rows, options)
  local window = trace:window(options or {})
  local partial = trace
    :narrow(cpus.frequencies(trace), window)
    :semi_join(rows, "cpu")
    :group("cpu", { known = "sum(dur)" })
    :cross_join(trace:between(window.from, window.to))
    :with("share = percent(100 * (known / dur))")
    :where("share < 95")
    :sort("share", "cpu")
  if #partial > 0 then
    local note =
      "The frequency of CPU %d is known for only %s of the time, and the figures cover only that part."
    return note:format(partial:get "cpu", lutra.show(partial:get "share", "percent"))
  end
end

return cpus
