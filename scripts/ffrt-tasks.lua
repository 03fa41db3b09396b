local lutra = require "lutra"
local tasks = require "lutra.analyses.tasks"

---@class lutra.TasksOptions: lutra.Options
---@field show? string
---@field longest boolean
---@field by string

-- A title's KEY is what --by names.
---@type { name: string, title: string, note?: string, rows: fun(chosen: lutra.ChosenTasks): lutra.Table }[]
local VIEWS = {
  {
    name = "labels",
    rows = tasks.waits,
    title = "Tasks by KEY",
    note = "A wait lasts from a task's submit, or from the end of its delay, until it starts. "
      .. "running is the time on a worker, whether or not the worker had a CPU.",
  },
  { name = "life", rows = tasks.lives, title = "Time in each phase of the tasks" },
  { name = "reasons", rows = tasks.reasons, title = "Blocked time by reason" },
  { name = "workers", rows = tasks.workers, title = "Workers by QoS" },
  {
    name = "unfinished",
    rows = tasks.unfinished,
    title = "Tasks that never ran or never finished",
    note = "An idle queue also appears as a task that never finishes. That does not mean that it hangs.",
  },
}

---@param file file*
---@param chosen lutra.ChosenTasks
---@param first lutra.Table # the rows of the first view
---@param options lutra.TasksOptions
local function write_all(file, chosen, first, options)
  local function write(view, rows)
    local title = view.title:gsub("KEY", options.by)
    file:write(title)
    if #rows > options.top then
      file:write((": %d of %d"):format(options.top, #rows))
    end
    file:write "\n"
    rows:head(options.top):with_note(view.note):write(file)
  end
  write(VIEWS[1], first)
  for index = 2, #VIEWS do
    local rows = VIEWS[index].rows(chosen)
    if #rows > 0 then
      file:write "\n"
      write(VIEWS[index], rows)
    end
  end
end

return lutra.command {
  summary = "FFRT: every process's tasks by label, with their waits, run time and blocked time",
  group = "waits",
  description = "--where can use qos and the columns of the table tasks. To test the label, write name.",
  needs = { "tasks", may_be_empty = true },
  common = { "from", "to", "where", "process", "sort", "top" },
  -- stylua: ignore
  answer_columns = {
    "tasks", "wait_p50", "wait_p99", "wait_max", "running", "blocked", "never_ran", "unfinished", "life",
    "dependency", "queued", "on_cpu", "off_cpu", "on_worker", "delayed", "max", "in_tasks", "use",
  },
  options = {
    {
      "--show",
      choices = { "labels", "life", "reasons", "workers", "unfinished" },
      help = "show only this table (default: all in text output, otherwise labels)",
    },
    {
      "--by",
      choices = { "label", "qos", "queue" },
      default = "label",
      help = "group by this",
    },
    { "--longest", type = "flag", help = "list single tasks, with the time in each phase" },
  },
  ---@param options lutra.TasksOptions
  run = function(trace, options)
    local chosen = tasks.chosen(trace, options)
    if options.longest and options.show then
      lutra.fail("give either --longest or --show", 2)
    elseif options.longest then
      return tasks.longest(chosen):listed(options)
    end
    for _, view in ipairs(VIEWS) do
      if view.name == options.show then
        return view.rows(chosen):listed(options)
      end
    end
    local waits = tasks.waits(chosen):arranged(options)
    return waits:top(options.top),
      function(file)
        write_all(file, chosen, waits, options)
      end
  end,
}
