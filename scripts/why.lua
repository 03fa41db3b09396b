local layout = require "lutra.layouts.why"
local lutra = require "lutra"
local stacks_layout = require "lutra.layouts.why-stacks"
local why = require "lutra.analyses.why"

---@class lutra.WhyCommandOptions: lutra.WhyOptions
---@field who? string
---@field chain boolean

return lutra.command {
  summary = "Where the time of a thread, slice, frame, start or task went, and who it waited for",
  group = "waits",
  description = "Without THREAD, it explains the trace's slowest slice. --where, --at and --rank choose another.",
  common = { "from", "to", "where", "process", "thread", "sort", "top" },
  -- stylua: ignore
  answer_columns = {
    "state", "cause", "total", "share", "count", "other_tid", "state_total", "cpu", "moved_to", "frequency",
    "io_wait", "blocked_function", "waiting_for", "slice", "handler", "prio", "other_prio", "part",
  },
  options = {
    { "who", value = "THREAD", help = "a tid, or a name or part of one" },
    { "--slowest", type = "flag", help = "explain only the thread's slowest slice" },
    { "--at", value = "TIME", help = "explain the innermost slice or binder call at this time" },
    {
      "--rank",
      type = "count",
      value = "N",
      help = "explain the Nth slowest slice; with --at, the Nth innermost",
    },
    {
      "--chain",
      type = "flag",
      help = "follow each sleep to what the waking thread was doing, recursively",
    },
    { "--frame", type = "flag", help = "explain a frame, across its UI and render threads" },
    { "--startup", type = "flag", help = "explain the start of an app, on its main thread" },
    { "--phase", value = "NAME", help = "explain only this phase of that start" },
    { "--task", value = "PID:GID", help = "explain the life of an FFRT task" },
  },
  ---@param options lutra.WhyCommandOptions
  run = function(trace, options)
    if options.who and options.thread then
      lutra.fail("give the thread once, with or without --thread", 2)
    end
    options.thread = options.who or options.thread
    if options.chain then
      local steps, subject = why.chain(trace, options)
      return steps:arranged(options),
        function(file)
          layout.chain(file, trace, subject, steps, options)
          stacks_layout(file, trace, steps:ensure "tid")
        end
    end
    local causes, subject = why.causes(trace, options)
    return causes:arranged(options),
      function(file)
        layout.causes(file, trace, subject, causes, options)
        stacks_layout(file, trace, subject.spans)
      end
  end,
}
