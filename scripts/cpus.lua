local buckets = require "lutra.layouts.buckets"
local coverage = require "lutra.models.common.coverage"
local frequencies = require "lutra.analyses.frequencies"
local lutra = require "lutra"
local threads = require "lutra.models.kernel.threads"

local IN_GHZ = "ms.3|suffix  GHz"
local MEAN_FREQUENCY = "round(sum(1.0 * frequency * dur) / sum(dur))"

---@param trace lutra.Trace
---@param rows lutra.Table # spans on CPUs
---@param options table
---@return lutra.Table # cut to the window and the buckets; `slot` is the bucket as a key for `join`
local function cut(trace, rows, options)
  return trace
    :in_buckets(trace:narrow(rows, trace:window(options)), options.every)
    :with "slot = number(bucket) or 0"
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table # the stays of the threads that are asked for
local function chosen_stays(trace, options)
  return threads.narrowed(trace, trace:owned_by(trace.sched, options), { where = options.where })
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table # ts, dur, cpu
local function busy_spans(trace, options)
  return chosen_stays(trace, options):where("tid ~= 0"):select("ts", "dur", "cpu")
end

---Every CPU with any event, or that the capture is known to lack. If threads are chosen,
---only those on which they run at some time.
---@param trace lutra.Trace
---@param options table
---@return lutra.Table # bucket, slot, cpu, and the `length` of the bucket or the window
local function places_of(trace, options)
  local has_events = trace:has "events"
    and trace.events:has "cpu"
    and trace.events:value "count(cpu)" > 0
  local is_chosen = options.where or options.process or options.thread
  local seen = is_chosen and chosen_stays(trace, options)
    or has_events and trace.events
    or trace.sched
  local span, asked = trace:span(), trace:window(options)
  local from, to = asked.from or span:get "first", asked.to or span:get "last"
  local whole = trace:between(from, to)
  local lengths = trace
    :in_buckets(whole, options.every)
    :select("bucket", "slot = number(bucket) or 0", "length = dur")
  local cpus = seen:group("cpu"):concat(not is_chosen and coverage.gaps(trace):select "cpu" or nil)
  cpus = cpus:group("cpu"):where("cpu"):sort "cpu"
  return lengths:cross_join(cpus)
end

local KEY = { "slot", "cpu" }

---The frequencies are means in kHz, over the time for which they are known.
---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function by_cpu(trace, options)
  local busy, speeds = cut(trace, busy_spans(trace, options), options), frequencies(trace)
  local traced = cut(trace, trace.sched, options):group(
    KEY,
    { "traced = sum(dur)", "idle = sum(tid == 0 and dur)" }
  )
  return places_of(trace, options)
    :join(traced, KEY)
    :join(cut(trace, coverage.gaps(trace), options):group(KEY, "unrecorded = sum(dur)"), KEY)
    :join(busy:group(KEY, "busy = sum(dur)"), KEY)
    :join(cut(trace, speeds, options):group(KEY, "frequency = " .. MEAN_FREQUENCY), KEY)
    :join(busy:intersect(speeds, "cpu"):group(KEY, "busy_frequency = " .. MEAN_FREQUENCY), KEY)
    :select {
      "bucket",
      "cpu",
      "busy = busy or 0",
      "idle = idle or 0",
      "not_traced = length - (traced or 0)",
      "frequency",
      "use = if traced > 0 then percent(100 * (busy / (length - (unrecorded or 0)))) end",
      "busy_frequency",
    }
end

---@param trace lutra.Trace
---@param options table
---@param spans lutra.Table # ts, dur, cpu, and the column that --by names
---@param column string
---@return lutra.Table # bucket, slot, cpu, that column, and its `time`, its `share` of the window, and its `count`
local function residency(trace, options, spans, column)
  local times = cut(trace, spans, options):group(
    { "slot", "cpu", column },
    { "time = sum(dur)", "count = count()" }
  )
  return places_of(trace, options)
    :join(times, KEY)
    :where("time > 0")
    :with("share = percent(100 * (time / length))")
    :sort("cpu", column)
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function by_frequency(trace, options)
  local speeds =
    trace:need(frequencies(trace), "CPU frequencies", "record cpu_frequency: the category freq")
  local key = { "slot", "cpu", "frequency" }
  local busy = cut(trace, busy_spans(trace, options):intersect(speeds, "cpu"), options):group(
    key,
    "busy = sum(dur)"
  )
  return residency(trace, options, speeds, "frequency")
    :join(busy, key)
    :select("bucket", "cpu", "frequency", "time", "share", "busy = busy or 0")
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function by_idle_state(trace, options)
  local sleeps = trace.counters:ensure("cpu"):where("name == 'cpu_idle' and value >= 0")
  trace:need(sleeps, "idle states", "record cpu_idle: the category idle")
  return residency(
    trace,
    options,
    sleeps:select("ts", "dur", "cpu", "idle_state = round(value)"),
    "idle_state"
  ):select("bucket", "cpu", "idle_state", "time", "share", "count")
end

---@param rows lutra.Table # several for each CPU
---@param options table
---@return lutra.Table # all those of the first --top CPUs
local function of_first_cpus(rows, options)
  rows = rows:arranged(options)
  local cpus = rows:group "cpu"
  cpus = options.sort and cpus or cpus:sort "cpu"
  local shown = rows:where("cpu in $first", { first = cpus:head(options.top):values "cpu" })
  local note = #shown < #rows
    and ("These are the first %d of %d CPUs; --top 0 shows all."):format(options.top, #cpus)
  return buckets.top(shown, { every = options.every, top = math.maxinteger }, note or nil)
end

---The kernel records a CPU's frequency only when it changes.
---@param trace lutra.Trace
---@param shown lutra.Table
---@param options table
---@return string?
local function frequency_note(trace, shown, options)
  local known =
    trace:narrow(frequencies(trace), trace:window(options)):group("cpu", "known = sum(dur)")
  local lengths = places_of(trace, { from = options.from, to = options.to }):join(
    known:semi_join(shown, "cpu"),
    "cpu"
  )
  local partial =
    lengths:with("share = percent(100 * (known / length))"):where("share < 95"):sort "share"
  if #partial > 0 and options.by ~= "idle" then
    local note = "A frequency is of the time in which it is known, which on CPU %d is only %s."
    return note:format(partial:get "cpu", lutra.show(partial:get "share", "percent"))
  end
end

local VIEWS = { cpu = by_cpu, frequency = by_frequency, idle = by_idle_state }

return lutra.command {
  summary = "Each CPU's time: busy, idle and not traced, and its frequency",
  group = "waits",
  description = "--process, --thread and --where choose the threads that count as busy. "
    .. "--where sees the columns of sched, name and pid.",
  needs = { "sched" },
  common = { "from", "to", "where", "process", "thread", "every", "sort", "top" },
  -- stylua: ignore
  answer_columns = {
    "busy", "idle", "not_traced", "frequency", "use", "busy_frequency", "idle_state", "time", "share", "count",
    "bucket",
  },
  options = {
    {
      "--by",
      choices = { "cpu", "frequency", "idle" },
      default = "cpu",
      help = "a row for each CPU, or for each of its frequencies or idle states",
    },
  },
  run = function(trace, options)
    local all = VIEWS[options.by](trace, options)
    local rows = options.by == "cpu" and buckets.top(all, options) or of_first_cpus(all, options)
    rows = rows:with_note(frequency_note(trace, rows, options))
    return rows,
      function(file)
        local filters = { frequency = IN_GHZ, busy_frequency = IN_GHZ, use = "human|or not traced" }
        for name in pairs(filters) do
          filters[name] = rows:has(name) and filters[name] or nil
        end
        rows:write(file, "table", filters)
      end
  end,
}
