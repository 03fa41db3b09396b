local cpus = require "lutra.analyses.cpus"
local interrupts = require "lutra.analyses.interrupts"
local lutra = require "lutra"

local IN_GHZ = "ms.3|suffix  GHz"
local OR_UNKNOWN = "human|or not traced"
local FILTERS = {
  frequency = IN_GHZ,
  busy_frequency = IN_GHZ,
  use = OR_UNKNOWN,
  irq = OR_UNKNOWN,
  softirq = OR_UNKNOWN,
}

local ON_HANDLERS = "Threads' time is busy, and interrupt handlers' is irq or softirq; no time is in two columns. "
  .. "--by handler lists the handlers."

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

---@param trace lutra.Trace
---@param rows lutra.Table # of `cpus.use`
---@return lutra.Table # without the columns of handlers if there are none, and otherwise with them after `busy`
local function for_text(trace, rows)
  if rows:value "count(irq or softirq)" == 0 then
    return rows:drop("irq", "softirq"):with_note(rows:notes())
  end
  return rows
    :drop("idle", "not_traced", "frequency", "use", "busy_frequency")
    :beside(rows)
    :with_note(rows:notes())
    :with_note(ON_HANDLERS)
    :with_note(interrupts.note_on_ends(trace))
end

return lutra.command {
  summary = "Each CPU's time: busy, in interrupts, idle and not traced, and its frequency",
  group = "waits",
  description = "Only the threads that --process, --thread and --where select count as busy. "
    .. "--where can use the columns of the table sched, and the thread's name and pid. "
    .. "With --by handler, it uses the columns of the table irqs.",
  common = { "from", "to", "where", "process", "thread", "every", "sort", "top" },
  -- stylua: ignore
  answer_columns = {
    "busy", "idle", "not_traced", "frequency", "use", "busy_frequency", "idle_state", "time", "share", "count",
    "bucket", "softirq", "irq", "total", "mean", "max",
  },
  options = {
    {
      "--by",
      choices = { "cpu", "frequency", "idle", "handler" },
      default = "cpu",
      help = "a row for each CPU, for each of its frequencies or idle states, or for each interrupt handler",
    },
  },
  run = function(trace, options)
    local rows
    if options.by == "handler" then
      if options.process or options.thread then
        lutra.fail(
          "a handler belongs to no thread, so --by handler takes no --process or --thread",
          2
        )
      end
      return interrupts.by_handler(trace, options):listed(options)
    elseif options.by == "idle" then
      return of_first_cpus(cpus.by_idle_state(trace, options), options)
    elseif options.by == "frequency" then
      rows = of_first_cpus(cpus.by_frequency(trace, options), options)
    else
      rows = cpus.use(trace, options):listed(options)
    end
    rows = rows:with_note(cpus.note_on_frequencies(trace, rows, options))
    return rows,
      function(file)
        if options.by == "cpu" then
          return for_text(trace, rows):write(file, "table", FILTERS)
        end
        rows:write(file, "table", FILTERS)
      end
  end,
}
