local cpus = require "lutra.analyses.cpus"
local lutra = require "lutra"

local IN_GHZ = "ms.3|suffix  GHz"
local FILTERS = { frequency = IN_GHZ, busy_frequency = IN_GHZ, use = "human|or not traced" }

---@param all lutra.Table # several rows for each CPU
---@param options lutra.Options
---@return lutra.Table # all those of the first --top CPUs
local function of_first_cpus(all, options)
  local rows = all:arranged(options)
  local listed = rows:group "cpu"
  local shown = rows:semi_join(listed:head(options.top), "cpu"):listed { every = options.every }
  if #shown < #rows then
    local note = "These are the first %d of %d CPUs; --top 0 shows all."
    return shown:with_note(note:format(options.top, #listed))
  end
  return shown
end

return lutra.command {
  summary = "Each CPU's time: busy, idle and not traced, and its frequency",
  group = "waits",
  description = "Only the threads that --process, --thread and --where select count as busy. "
    .. "--where can use the columns of the table sched, and the thread's name and pid.",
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
    local rows
    if options.by == "idle" then
      return of_first_cpus(cpus.by_idle_state(trace, options), options)
    elseif options.by == "frequency" then
      rows = of_first_cpus(cpus.by_frequency(trace, options), options)
    else
      rows = cpus.use(trace, options):listed(options)
    end
    rows = rows:with_note(cpus.note_on_frequencies(trace, rows, options))
    return rows, function(file)
      rows:write(file, "table", FILTERS)
    end
  end,
}
