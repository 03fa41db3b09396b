local ids = require "lutra.layouts.ids"
local lutra = require "lutra"
local threads = require "lutra.models.kernel.threads"

local STATISTICS = { "count = count()", "p50 = p50(dur)", "p99 = p99(dur)", "max = max(dur)" }
local FIGURES = { "count", "p50", "p99", "max" }

---@param trace lutra.Trace
---@param waits lutra.Table # with tid and dur
---@param by string
---@return lutra.Table # that key, a name, and the STATISTICS
local function statistics(trace, waits, by)
  if by == "tid" then
    return threads
      .with_names(trace, waits:group("tid", STATISTICS))
      :select("tid", "name", table.unpack(FIGURES))
  end
  local named = threads.with_names(trace, waits:select("tid", "dur"))
  if by == "name" then
    return named:group("name", STATISTICS)
  end
  local rows = threads.with_process_names(trace, named:group("pid", STATISTICS))
  return rows:select("pid", "name = process_name", table.unpack(FIGURES))
end

return lutra.command {
  summary = "How long woken threads wait for a CPU",
  group = "waits",
  description = "--where sees the columns of states, the thread's name and pid, and the cpu that it gets.",
  needs = { "states" },
  reads = { "states", "threads" },
  common = { "from", "to", "where", "process", "thread", "sort", "top" },
  answer_columns = { "count", "p50", "p99", "max" },
  options = {
    {
      "--by",
      choices = { "tid", "pid", "process", "name" },
      default = "tid",
      help = "a row for each thread, each process (or pid), or each name",
    },
    {
      "--min-count",
      type = "count",
      default = 1,
      value = "N",
      help = "leave out threads woken less often",
    },
  },
  -- An id means nothing in another trace, so threads and processes go by their names.
  total = {
    part = function(trace, options)
      local waits = trace:owned_by(threads.wakeup_waits(trace, options), options)
      local named = threads.with_names(trace, waits)
      if options.by == "pid" or options.by == "process" then
        named = threads.with_process_names(trace, named):with "name = process_name"
      end
      return named:sketch({ "name", "since = wake_event" }, "dur")
    end,
    merge = function(parts, options)
      local since =
        parts:group({ "name", "since" }):group("name", { since = "concat(since, ' or ')" })
      local rows = parts:unsketch({ "name" }):where("count >= $min_count", options):sort("-p99")
      return rows
        :select("name", "count", "p50", "p99", "max")
        :join(since, "name")
        :arranged(options)
        :top(options.top)
    end,
  },
  run = function(trace, options)
    local waits = trace:owned_by(threads.wakeup_waits(trace, options), options)
    local since = waits:group("wake_event"):value "concat(wake_event, ' or ')"
    local rows = statistics(trace, waits, options.by):where("count >= $min_count", options)
    rows = rows:sort("-p99", rows:columns()[1].name):arranged(options)
    local caveat = threads.coverage_caveat(trace)
    return rows
      :with({ since = "$since" }, { since = since or "" })
      :with_note(caveat)
      :top(options.top),
      function(file)
        file:write(("From %s to the switch-in\n"):format(lutra.show(since or "the wake-up")))
        ids.shown(trace, rows:with_note(caveat):top(options.top)):write(file)
      end
  end,
}
