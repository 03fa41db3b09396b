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

---@param trace lutra.Trace
---@return string[] # the names of its files that hold a kernel's events
local function kernel_files(trace)
  local names = {}
  trace:by_file(function(file)
    if file:has "switches" then
      table.insert(names, file.name)
    end
  end)
  return names
end

local NOT_REFINED = "trace_refine.ftrace is not written, since it is a copy of one file, and the kernel's events "
  .. "are in several (%s); for a timeline of them all, use lutra export"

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
    local sources = kernel_files(trace)
    local is_split = #sources > 1
    lutra.save_all(folder, function(save)
      if not is_split then
        save("trace_refine.ftrace", function(file)
          layout.write_refined(file, trace, ffrt.edits(trace, report.pid))
        end)
      end
      layout.save(save, report)
    end)
    layout.headline(io.stdout, report, folder, is_split)
    if is_split then
      trace:report {
        kind = "no_refined_trace",
        message = NOT_REFINED:format(table.concat(sources, ", ")),
      }
    end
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
