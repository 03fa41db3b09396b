local buckets = require "lutra.layouts.buckets"
local ids = require "lutra.layouts.ids"
local lutra = require "lutra"
local threads = require "lutra.models.kernel.threads"

local FIGURES = { "running", "runnable", "sleeping", "blocked", "migrations", "preemptions" }

local TIMES, SUMS = {}, { "threads = count()" }
for index, name in ipairs(threads.DOINGS) do
  TIMES[index] = ("%s = sum(doing == '%s' and dur) or 0"):format(name, name)
end
TIMES[#TIMES + 1] = "migrations = sum(moves)"
TIMES[#TIMES + 1] = "preemptions = sum(doing == 'runnable' and unwoken) or 0"
for index, name in ipairs(FIGURES) do
  SUMS[index + 1] = ("%s = sum(%s)"):format(name, name)
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table # states, cut to the window and the buckets; `began` is each one's own start
local function states_of(trace, options)
  local states = trace:owned_by(trace.states, options):ensure("cpu", "waker", "wake_event")
  local moves = states
    :select("tid", "cpu")
    :drop("raw")
    :where("cpu")
    :over("tid", "has_moved = cpu ~= (prev(cpu) or cpu)")
  local rows = states:beside(moves:select "has_moved", "cpu"):with "began = ts"
  rows = threads.narrowed(trace, rows, options)
  -- A state whose end is not known still counts in the bucket of its start.
  return trace:in_buckets(options.every and rows:with "dur = dur or 0" or rows, options.every)
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table # bucket, tid, name, pid, and the FIGURES
local function every_thread(trace, options)
  local states = states_of(trace, options)
  local is_cut = options.from or options.every
  local begins = is_cut and "began == ts and " or ""
  local times = states
    :group({ "tid", "state", options.every and "bucket" }, {
      "dur = sum(dur)",
      ("moves = count(%shas_moved)"):format(begins),
      ("unwoken = count(%snot wake_event and not waker)"):format(begins),
    })
    :ensure("bucket")
    :map("state", "doing:text", threads.doing)
    :group({ "bucket", "tid" }, TIMES)
  return threads
    .with_names(trace, times)
    :select("bucket", "tid", "name", "pid", table.unpack(FIGURES))
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table # the same for each thread, or as --by asks
local function figures(trace, options)
  local rows = every_thread(trace, options)
  if options.by == "tid" then
    return rows
  elseif options.by == "name" then
    return rows:group({ "bucket", "name" }, SUMS)
  end
  local sums = threads.with_process_names(trace, rows:group({ "bucket", "pid" }, SUMS))
  return sums:select("bucket", "pid", "name = process_name", "threads", table.unpack(FIGURES))
end

return lutra.command {
  summary = "Each thread's time: running, waiting for a CPU, asleep and blocked",
  group = "waits",
  description = "--where sees the columns of states, and the thread's name and pid.",
  needs = { "states" },
  reads = { "states", "threads", "wakeups" },
  common = { "from", "to", "where", "process", "thread", "every", "sort", "top" },
  -- stylua: ignore
  answer_columns = {
    "running", "runnable", "sleeping", "blocked", "migrations", "preemptions", "threads", "bucket",
  },
  options = {
    {
      "--by",
      choices = { "tid", "pid", "process", "name" },
      default = "tid",
      help = "add up by thread, by process (or pid), or by name",
    },
  },
  run = function(trace, options)
    local rows = figures(trace, options):sort("-running", options.by)
    local names_cpu = options.where and options.where:find "%f[%w_]cpu%f[^%w_]"
    local note = "Only a running thread is on a CPU, so a --where on cpu leaves its waits out."
    rows =
      buckets.top(rows, options, threads.caveat(trace)):with_note(threads.coverage_caveat(trace))
    if options.by ~= "tid" and options.by ~= "name" and #rows:where "not pid" > 0 then
      rows =
        rows:with_note "The row with no pid holds the threads whose process the trace does not know."
    end
    return ids.answer(trace, rows:with_note(names_cpu and note or nil))
  end,
  -- An id means nothing in another trace, so threads and processes go by their names.
  total = {
    part = function(trace, options)
      return figures(trace, options):drop("bucket"):ensure("threads"):with "threads = threads or 1"
    end,
    merge = function(parts, options)
      local sums = { "threads = sum(threads)", table.unpack(SUMS, 2) }
      return parts:group("name", sums):sort("-running"):arranged(options):top(options.top)
    end,
  },
}
