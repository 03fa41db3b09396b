local latency = require "lutra.analyses.latency"
local layout = require "lutra.layouts.waits"
local lutra = require "lutra"

local LONGEST = 5

---@class lutra.LatencyCommandOptions: lutra.LatencyOptions
---@field each boolean

return lutra.command {
  summary = "How long woken threads wait for a CPU",
  group = "waits",
  description = "--where can use the columns of the table states, and the woken thread's name, pid, cpu and any rank.",
  common = { "from", "to", "where", "process", "thread", "sort", "top" },
  answer_columns = {
    "count",
    "p50",
    "p99",
    "max",
    "woken_by",
    "cause",
    "cause_dur",
    "handler",
    "other_tid",
    "other_prio",
  },
  options = {
    {
      "--by",
      choices = { "tid", "pid", "process", "name", "rank" },
      default = "tid",
      help = "a row for each thread, each process (or pid), each name, or each rank of a job",
    },
    { "--each", type = "flag", help = "a row for each wait, with its waker and its main cause" },
    {
      "--min-count",
      type = "count",
      default = 1,
      value = "N",
      help = "leave out threads with fewer wake-ups than this",
    },
  },
  ---@param options lutra.LatencyCommandOptions
  run = function(trace, options)
    if options.each then
      local waits = latency.waits(trace, options):listed(options)
      return waits, function(file)
        layout.write(file, trace, waits)
      end
    end
    local rows = latency.of(trace, options):listed(options)
    return rows,
      function(file)
        local since = rows:value "first(since)" or "the wake-up"
        file:write(("From %s to the switch-in\n"):format(lutra.show(since)))
        trace:with_recorded_ids(rows):drop("since"):with_note(rows:notes()):write(file)
        if #rows > 0 then
          file:write "\nThe longest waits\n"
          layout.write(file, trace, latency.waits(trace, options, LONGEST):without_notes())
        end
      end
  end,
  -- For `lutra batch --total`.
  total = {
    part = latency.sketch,
    ---@param options lutra.LatencyOptions
    merge = function(parts, options)
      return latency.merged(parts, options):listed(options)
    end,
  },
}
