-- Where each thread's time went: running, waiting for a CPU, asleep or blocked.
local coverage = require "lutra.analyses.coverage"
local kernel = require "lutra.models.kernel.threads"
local ranks = require "lutra.analyses.common.ranks"
local validate = require "lutra.analyses.common.validate"

local threads = {}

local FIGURES = { "running", "runnable", "sleeping", "blocked", "migrations", "preemptions" }

---@param trace lutra.Trace
---@param options lutra.Options
---@return lutra.Table # states, cut to the window and the buckets, with `has_moved` and their own start as `began`
local function chosen_states(trace, options)
  local states = trace:owned_by(trace:need "states", options):ensure("cpu", "waker", "wake_event")
  local runs = states:select("tid", "cpu"):drop("raw"):where "cpu"
  local moves = runs:over("tid", "has_moved = cpu ~= (prev(cpu) or cpu)"):select "has_moved"
  -- The second argument of `beside` is a condition: `moves` has a row only for each state that has a `cpu`.
  local rows = kernel.narrowed(trace, states:beside(moves, "cpu"):with "began = ts", options)
  if options.every then
    -- A state whose end is not known still counts in the bucket of its start.
    return trace:in_buckets(rows:with "dur = dur or 0", options.every)
  end
  return rows
end

---@param trace lutra.Trace
---@param options lutra.Options
---@param buckets string[] # { "bucket" }, or nothing
---@return lutra.Table # those, tid, name, pid, and the FIGURES
local function by_thread(trace, options, buckets)
  -- A state that is cut counts as a migration or a preemption only where it begins.
  local begins = "true"
  if options.from or options.every then
    begins = "began == ts"
  end
  local by_state = chosen_states(trace, options):group({ "tid", "state", table.unpack(buckets) }, {
    dur = "sum(dur)",
    moves = ("count(%s and has_moved)"):format(begins),
    -- A thread that becomes runnable without a wake-up was preempted.
    unwoken = ("count(%s and not wake_event and not waker)"):format(begins),
  })
  local times = by_state
    :map("state", "doing:text", kernel.doing)
    :group({ "tid", table.unpack(buckets) }, {
      "running = sum(if doing == 'running' then dur end) or 0",
      "runnable = sum(if doing == 'runnable' then dur end) or 0",
      "sleeping = sum(if doing == 'sleeping' then dur end) or 0",
      "blocked = sum(if doing == 'blocked' then dur end) or 0",
      "migrations = sum(moves)",
      "preemptions = sum(if doing == 'runnable' then unwoken end) or 0",
    })
  local named = kernel.with_names(trace, times)
  -- This puts `bucket` first. Without --every, `select(buckets)` has no columns and adds nothing.
  return named:select(buckets):beside(named:select("tid", "name", "pid", table.unpack(FIGURES)))
end

---Adds up rows that `times` gave, even for several traces.
---@param rows lutra.Table
---@param keys string|string[]
---@return lutra.Table # the keys, how many `threads` each has, and the figures; the most running time first
function threads.added_up(rows, keys)
  local sums = { "threads = sum(threads or 1)" }
  for _, name in ipairs(FIGURES) do
    table.insert(sums, ("%s = sum(%s)"):format(name, name))
  end
  return rows:ensure("threads"):group(keys, sums):sort "-running"
end

---@param trace lutra.Trace
---@param rows lutra.Table # of threads
---@param buckets string[]
---@return lutra.Table
local function by_process(trace, rows, buckets)
  local sums =
    kernel.with_process_names(trace, threads.added_up(rows, { "pid", table.unpack(buckets) }))
  return sums
    :select(buckets)
    :beside(sums:select("pid", "name = process_name", "threads", table.unpack(FIGURES)))
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param where? string
---@return lutra.Table
local function with_notes(trace, rows, where)
  rows = rows:with_note(kernel.caveat(trace)):with_note(coverage.note_on_states(trace))
  if where and where:find "%f[%w_]cpu%f[^%w_]" then
    rows =
      rows:with_note "Only a running thread is on a CPU, so a --where on cpu leaves its waits out."
  end
  return rows
end

---@param trace lutra.Trace
---@param options? lutra.Options # `by` is "tid", "pid", "name" or "rank"
---@return lutra.Table
function threads.times(trace, options)
  options = options or {}
  local by = validate.choice("by", options.by, { "tid", "pid", "process", "name", "rank" })
  trace:will_read("states", "threads", "wakeups")
  local buckets = {}
  if options.every then
    buckets = { "bucket" }
  end
  -- Naming processes and threads may read all of the input, which is best done before the states take their memory.
  trace:optional("processes", "pid")
  local rows = by_thread(trace, options, buckets)
  if by == "tid" then
    rows = rows:sort("-running", "tid")
  elseif by == "name" then
    local sums = threads.added_up(rows, { "name", table.unpack(buckets) })
    rows = sums:select(buckets):beside(sums):sort("-running", "name")
  elseif by == "rank" then
    local sums = threads.added_up(ranks.of_threads(trace, rows), { "rank", table.unpack(buckets) })
    rows = ranks.noted(sums:select(buckets):beside(sums):sort("-running", "rank"))
  else
    rows = by_process(trace, rows, buckets):sort("-running", "pid")
  end
  return with_notes(trace, rows, options.where)
end

return threads
