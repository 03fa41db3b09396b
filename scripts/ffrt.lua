local ffrt = require "lutra.analyses.ffrt"
local layout = require "lutra.layouts.ffrt"
local lutra = require "lutra"

---@class lutra.FfrtOptions: lutra.Options
---@field pid? integer

---@param trace lutra.Trace
---@return string
local function default_folder(trace)
  if trace.path == "-" then
    return "stdin_result"
  end
  return trace.path .. "_result"
end

return lutra.command {
  summary = "Report on one process's FFRT tasks and worker threads",
  group = "convert",
  description = "Writes summary.txt, task_info.csv, a file for each worker, and trace_refine.ftrace.",
  input = { name = "FILE", option = "-f --file" },
  needs = { "tasks", "task_steps", "markers", "switches", "sched", "threads", may_be_empty = true },
  own_output = true,
  options = {
    { "-p --pid", type = "int", help = "the process (default: that of the first worker to run)" },
    { "-o --output", value = "DIR", help = "the folder to write into (default: FILE_result)" },
  },
  ---@param options lutra.FfrtOptions
  run = function(trace, options)
    local report = ffrt.report(trace, options.pid)
    local folder = options.output or default_folder(trace)
    lutra.save_all(folder, function(save)
      save("trace_refine.ftrace", function(file)
        layout.write_refined(file, trace, ffrt.edits(trace, report.pid))
      end)
      layout.save(save, report)
    end)
    layout.headline(io.stdout, report, folder)
    if #trace.switches == 0 then
      trace:report {
        kind = "no_switches",
        message = "no sched_switch events, so no thread times; " .. ffrt.RECORD,
      }
    elseif #report.tasks == 0 then
      trace:report {
        kind = "no_tasks",
        message = "this process has no FFRT task markers; " .. ffrt.RECORD,
      }
    end
  end,
}
