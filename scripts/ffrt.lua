local layout = require "lutra.layouts.ffrt"
local lutra = require "lutra"

local RECORD = "capture with the tags sched and ffrt: hitrace -t 10 sched ffrt -o trace.ftrace"

---A process has two numbers if it runs in a container. Both are absent in a trace with no TGIDs.
---@alias lutra.Process { pid?: integer, tgid?: integer } # in its markers, and in the kernel

---The processes that have tasks, in the order of their first steps.
---@param trace lutra.Trace
---@return lutra.Table # pid, tgid and tasks
local function processes_with_tasks(trace)
  return trace.task_steps
    :where("state")
    :group("pid", { tid = "first(tid)" })
    :join(trace.threads:select("tid", "tgid = pid"), "tid")
    :join(trace.tasks:group("pid", { tasks = "count()" }), "pid")
end

---Without -p: the process of the first worker to be switched out, preferring those with tasks.
---@param trace lutra.Trace
---@param with_tasks lutra.Table
---@return lutra.Process
local function first_process(trace, with_tasks)
  local workers = trace.threads:where("worker"):select("tid", "tgid = pid", "worker")
  local switched = trace.switches:group("tid = prev_tid"):join(workers, "tid"):where "worker"
  local candidates = switched:select("tgid"):join(with_tasks, "tgid"):where("tasks"):concat(with_tasks)
  if #candidates > 0 then
    return candidates:record()
  end
  local idle = trace:need(switched:concat(workers):sort "not tgid", "FFRT tasks or workers", RECORD .. ", or give -p")
  return { pid = idle:get "tgid", tgid = idle:get "tgid" }
end

---@param trace lutra.Trace
---@param with_tasks lutra.Table
---@param pid integer
---@return lutra.Process
local function process_numbered(trace, with_tasks, pid)
  local found = with_tasks:where("pid == $pid or tgid == $pid", { pid = pid })
  if #found > 0 then
    return found:sort("tgid ~= " .. pid):record()
  end
  local listed = with_tasks:value "concat(pid, ', ')"
  local threads = trace.threads:where("pid == $pid or not pid and tid == $pid", { pid = pid })
  trace:need(threads, "process " .. pid, listed and "these have tasks: " .. listed)
  return { pid = pid, tgid = pid }
end

---@param trace lutra.Trace
---@param process lutra.Process
---@return lutra.Table
local function threads_of(trace, process)
  local threads = process.tgid and trace.threads:where("(pid or tid) == $tgid", process)
    or trace.threads:where "not pid"
  trace:report {
    kind = "no_process",
    severity = process.tgid and threads:value "count(pid)" > 0 and "info" or "warning",
    message = "threads whose process is unknown; record with the tracefs option record-tgid",
    count = trace.threads:value "count(not pid)",
  }
  return threads:select("tid", "worker", "title = (name or '<...>') .. '-' .. tid")
end

---@param trace lutra.Trace
---@param process lutra.Process
---@return lutra.FfrtReport
local function report_on(trace, process)
  local threads = threads_of(trace, process)
  local kinds = threads:select("tid", "worker")
  local slices = trace.sched:group({ "tid", "cpu" }, { dur = "sum(dur)", count = "count()" }):join(kinds, "tid")
  local outs = trace.switches:group({ "tid = prev_tid", "state = prev_state" }, { count = "count()" })
  local tasks = trace.tasks:where("pid == $pid", { pid = process.pid or -1 }):with "order = row()"
  return {
    unit = trace.sched:unit "dur" == "ticks" and "ticks" or "us",
    tasks = tasks:over("label", { group = "first(order)" }):sort "group",
    slices = slices:where "worker ~= nil",
    switch_outs = outs:join(kinds, "tid"):where "worker ~= nil",
    threads = threads
      :join(slices:group("tid", { dur = "sum(dur)", ran = "sum(count)" }), "tid")
      :join(trace.switches:group("tid = next_tid", { switch_ins = "count()" }), "tid")
      :with { "average = dur // ran or 0", "dur = dur or 0" },
  }
end

---The lines to change in the refined trace. Each step becomes counters of the tasks in each state:
---the new state's goes up, and then the old one's goes down.
---@param trace lutra.Trace
---@param pid integer
---@return lutra.Table
local function edits(trace, pid)
  local steps = trace.task_steps:where("pid == $pid and state", { pid = pid }):over("task", { old = "prev(state)" })
  local submits = steps:where "step == 'submit'"
  local counts = submits
    :select("counter = 'total'", "change = 1", "text")
    :concat(
      steps:where("state ~= 'done'"):select("counter = state", "change = 1", "text"),
      steps:where("old and old ~= 'done'"):select("counter = old", "change = -1", "text")
    )
    :sort("offset(raw)")
    :over("counter", { value = "sum(change)" })
    :select({ "edit = 'count'", "pid = $pid", "counter", "value", "head = sub(raw, 1, offset(text) - offset(raw))" }, { pid = pid })
  local submit_ends = trace.markers
    :where("phase == 'B' or phase == 'E'")
    :pair({ by = "tid", open = "phase == 'B'", close = "phase == 'E'" })
    :where("step[mate] == 'submit' and pid[mate] == $pid", { pid = pid })
  return counts
    :concat(steps:where("step == 'start'"):select "edit = 'keep'", submit_ends:select "edit = 'drop'")
    :sort "offset(raw)"
end

---@param trace lutra.Trace
---@param process lutra.Process
---@param report lutra.FfrtReport
---@return { [1]: string, [2]: lutra.Writer }[]
local function files_for(trace, process, report)
  local files = {}
  local function add(name, write, ...)
    local arguments = { ... }
    files[#files + 1] = {
      name,
      function(file)
        write(file, table.unpack(arguments))
      end,
    }
  end
  add("summary.txt", layout.summary, report)
  add("task_info.csv", layout.task_info, report)
  add("trace_refine.ftrace", function(file)
    trace.source:splice(file, edits(trace, process.pid or -1), layout.refined)
  end)
  for _, tid, title in report.threads:where("worker"):rows("tid", "title") do
    add(title:sub(-200):gsub("[/\\%c]", "_") .. ".txt", layout.worker, report, tid)
  end
  return files
end

---@param process lutra.Process
---@param report lutra.FfrtReport
---@param others lutra.Table
local function print_headline(process, report, others)
  local lines = lutra.template {
    "Process {pid|or unknown}: {tasks} tasks, {done} done; {workers} workers among {threads} threads\n",
  }
  local counts = report.threads:group({}, { workers = "count(worker)", threads = "count()" })
  local values = { pid = process.pid or false, tasks = #report.tasks, done = report.tasks:value "count(done)" }
  lines:write(io.stdout, counts:with({ pid = "$pid and $pid", tasks = "$tasks", done = "$done" }, values))
  local busiest = report.threads:where("ran"):sort("-dur"):head(1)
  local totals = { total = report.threads:value "sum(dur) or 0", unit = report.unit }
  lutra
    .template("Busiest thread: {title|terminal}, {dur|us} of {total|us} {unit}\n")
    :write(io.stdout, busiest:with({ total = "dur - dur + $total", unit = "$unit" }, totals))
  if #others > 0 then
    print("Other processes with tasks, for -p: " .. others:value "concat(pid .. ' (' .. tasks .. ')', ', ')")
  end
end

return lutra.command {
  summary = "Report on one process's FFRT tasks and worker threads",
  description = "Writes summary.txt, task_info.csv, a file for each worker, and trace_refine.ftrace.",
  input = { name = "FILE", option = "-f --file", formats = { "ftrace" } },
  own_output = true,
  options = {
    { "-p --pid", type = "int", help = "the process (default: that of the first worker to run)" },
    { "-o --output", value = "DIR", help = "the folder to write into (default: FILE_result)" },
  },
  run = function(trace, options)
    local with_tasks = processes_with_tasks(trace)
    local process = options.pid and process_numbered(trace, with_tasks, options.pid) or first_process(trace, with_tasks)
    local report = report_on(trace, process)
    if #trace.switches == 0 then
      trace:report { kind = "no_switches", message = "no sched_switch events, so no thread times; " .. RECORD }
    elseif #report.tasks == 0 then
      trace:report { kind = "no_tasks", message = "this process has no FFRT task markers; " .. RECORD }
    end
    local folder = options.output or (trace.path == "-" and "stdin" or trace.path) .. "_result"
    local files = files_for(trace, process, report)
    lutra.save_all(folder, files)
    print_headline(process, report, with_tasks:where("pid ~= $pid", { pid = process.pid or -1 }))
    print(("Wrote summary.txt, task_info.csv, trace_refine.ftrace and %d worker files in %s"):format(#files - 3, lutra.show(folder)))
  end,
}
