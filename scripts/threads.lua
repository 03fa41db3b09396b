local lutra = require "lutra"
local threads = require "lutra.analyses.threads"

local NO_PID = "The row with no pid holds the threads whose process the trace does not know."

return lutra.command {
  summary = "Each thread's time: running, waiting for a CPU, asleep and blocked",
  group = "waits",
  description = "--where can use the columns of the table states, and the thread's name, pid and, in a job, rank.",
  common = { "from", "to", "where", "process", "thread", "every", "sort", "top" },
  -- stylua: ignore
  answer_columns = {
    "running", "runnable", "sleeping", "blocked", "migrations", "preemptions", "threads", "bucket",
  },
  options = {
    {
      "--by",
      choices = { "tid", "pid", "process", "name", "rank" },
      default = "tid",
      help = "group by thread, by process (or pid), by name, or by a job's rank",
    },
  },
  run = function(trace, options)
    local rows = threads.times(trace, options):listed(options)
    local is_by_process = options.by == "pid" or options.by == "process"
    if is_by_process and #rows:where("not pid") > 0 then
      rows = rows:with_note(NO_PID)
    end
    return rows, function(file)
      trace:with_recorded_ids(rows):write(file)
    end
  end,
  -- For `lutra batch --total`. An id means nothing in another trace, so threads go by their names.
  total = {
    part = threads.times,
    merge = function(parts, options)
      local key = "name"
      if options.by == "rank" then
        key = "rank"
      end
      return threads.added_up(parts, key):arranged(options):top(options.top)
    end,
  },
}
