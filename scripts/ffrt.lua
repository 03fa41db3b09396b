local added_columns = require("lutra.models.ffrt.tasks").added_columns
local layout = require "lutra.layouts.ffrt"
local lutra = require "lutra"

local RECORD = "capture with the tags sched and ffrt: hitrace -t 10 sched ffrt -o trace.ftrace"

---The processes that have tasks, in the order of their first steps, each with one of its threads.
---@param trace lutra.Trace
---@return lutra.Table # pid, tid and tasks
local function task_owners(trace)
  return trace.task_steps
    :where("state")
    :group("task", { pid = "first(pid)", tid = "first(tid)" })
    :group("pid", { tid = "first(tid)", tasks = "count()" })
end

---In a container, the pid in a process's markers is not the kernel's `tgid`.
---@param trace lutra.Trace
---@param owners lutra.Table
---@return lutra.Table
local function with_tgid(trace, owners)
  return owners:join(trace.threads:select("tid", "tgid = pid"), "tid")
end

---The process of the first worker to be switched out, preferring those that have tasks.
---@param trace lutra.Trace
---@param owners lutra.Table
---@return integer? # nil if the trace does not tell the workers' process
local function default_pid(trace, owners)
  if #owners == 1 then
    return owners:get "pid"
  end
  local workers = trace.threads:where("worker"):select("tid", "tgid = pid", "worker")
  local in_order =
    trace.switches:group("tid = prev_tid"):join(workers, "tid"):where("worker"):concat(workers)
  if #owners > 0 then
    return in_order
      :select("tgid")
      :join(with_tgid(trace, owners), "tgid")
      :concat(owners)
      :value "first(pid)"
  end
  return trace:need(in_order, "FFRT tasks or workers", RECORD .. ", or give -p"):value "first(tgid)"
end

---@param trace lutra.Trace
---@param owners lutra.Table
---@param given integer # either number of a process
---@return integer
local function given_pid(trace, owners, given)
  local values = { given = given }
  if #owners:where("pid == $given", values) > 0 then
    return given
  end
  local listed = owners:value "concat(pid, ', ')"
  local threads = trace.threads:where("(pid or tid) == $given", values)
  trace:need(threads, "process " .. given, listed and "these have tasks: " .. listed)
  return with_tgid(trace, owners):value("first(tgid == $given and pid) or $given", values)
end

---@param trace lutra.Trace
---@param owners lutra.Table
---@param pid? integer
---@return lutra.Table
local function threads_of(trace, owners, pid)
  local tgid = pid
    and with_tgid(trace, owners):value("first(pid == $pid and tgid) or $pid", { pid = pid })
  local threads =
    trace.threads:where(tgid and "(pid or tid) == $tgid" or "not pid", { tgid = tgid })
  trace:report {
    kind = "no_process",
    severity = trace.threads:value "count(pid) == 0 or count(worker and not pid) > 0" and "warning"
      or "info",
    message = "threads whose process is unknown (the tracefs option record-tgid tells it)",
    count = trace.threads:value "count(not pid)",
  }
  return threads:select("tid", "worker", "title = (name or '<...>') .. '-' .. tid")
end

---@param trace lutra.Trace
---@param owners lutra.Table
---@param pid? integer
---@return lutra.FfrtReport
local function report_on(trace, owners, pid)
  local threads, chosen = threads_of(trace, owners, pid), { pid = pid or -1 }
  ---@param rows lutra.Table
  local function of_process(rows)
    return rows:join(threads:select("tid", "worker"), "tid"):where "worker ~= nil"
  end
  local slices =
    of_process(trace.sched:group({ "tid", "cpu" }, { dur = "sum(dur)", count = "count()" }))
  local outs = trace.switches:group(
    { "tid = prev_tid", "state = prev_state" },
    { count = "count()" }
  )
  local tasks = trace.tasks:where("pid == $pid", chosen):with "order = row()"
  return {
    pid = pid,
    unit = trace.sched:unit "dur",
    tasks = tasks:over("label", { group = "first(order)" }):sort "group",
    added = added_columns(trace.tasks),
    threads = threads
      :join(slices:group("tid", { "dur = sum(dur)", "average = dur // sum(count)" }), "tid")
      :join(trace.switches:group("tid = next_tid", { switch_ins = "count()" }), "tid"),
    cpus = slices:group({ "worker", "cpu" }, { dur = "sum(dur)" }),
    switch_outs = of_process(outs),
    others = owners:where("pid ~= $pid", chosen),
  }
end

---The lines to change in the refined trace, in the order of the file. Each step becomes counters of
---the tasks in each state: the new state's goes up, and then the old one's goes down.
---@param trace lutra.Trace
---@param pid? integer
---@return lutra.Table
local function edits(trace, pid)
  local chosen = { pid = pid or -1 }
  local steps =
    trace.task_steps:where("pid == $pid and state", chosen):over("task", { old = "prev(state)" })
  local submit_ends = trace.markers
    :where("phase == 'B' or phase == 'E'")
    :pair({ by = "tid", open = "phase == 'B'", close = "phase == 'E'" })
    :where("step[mate] == 'submit' and pid[mate] == $pid", chosen)
  local totals = steps
    :where("step == 'submit'")
    :select("ts", "edit = 'count'", "counter = 'total'", "change = 1", "text")
  local ups = steps
    :where("state ~= 'done'")
    :select("ts", "edit = 'count'", "counter = state", "change = 1", "text")
  local downs = steps
    :where("old and old ~= 'done'")
    :select("ts", "edit = 'count'", "counter = old", "change = -1", "text")
  return totals
    :concat(
      ups,
      downs,
      steps:where("step == 'start'"):select("ts", "edit = 'keep'"),
      submit_ends:select("ts", "edit = 'drop'")
    )
    :by_time()
    :over("counter", { value = "sum(change)" })
    :sort("position(raw)")
    :with("pid = $pid", chosen)
end

---A binary capture has no lines to change, so all its events are written as text.
---@param file file*
---@param trace lutra.Trace
---@param changes lutra.Table # from `edits`
local function write_refined(file, trace, changes)
  if not trace:is_binary() then
    local lines = changes:with "head = sub(raw, 1, offset(text) - offset(raw))"
    return trace.source:splice(file, lines, layout.refined)
  end
  local markers = trace.markers:select("at = position(raw)", "is_marker = true")
  local edited = changes:select("at = position(raw)", "edit", "owner = pid", "counter", "value")
  layout.write_as_text(
    file,
    trace.events:with("at = position(raw)"):join(markers, "at"):join(edited, "at")
  )
end

return lutra.command {
  summary = "Report on one process's FFRT tasks and worker threads",
  group = "convert",
  description = "Writes summary.txt, task_info.csv, a file for each worker, and trace_refine.ftrace.",
  input = { name = "FILE", option = "-f --file" },
  needs = { "tasks", "task_steps", "markers", "switches", "sched", "threads", may_be_empty = true },
  reads = { "tasks", "task_steps", "markers", "switches", "sched", "threads" },
  own_output = true,
  options = {
    { "-p --pid", type = "int", help = "the process (default: that of the first worker to run)" },
    { "-o --output", value = "DIR", help = "the folder to write into (default: FILE_result)" },
  },
  run = function(trace, options)
    local owners = task_owners(trace)
    local pid = options.pid and given_pid(trace, owners, options.pid) or default_pid(trace, owners)
    local folder = options.output or (trace.path == "-" and "stdin" or trace.path) .. "_result"
    local report = report_on(trace, owners, pid)
    lutra.save_all(folder, function(save)
      save("trace_refine.ftrace", function(file)
        write_refined(file, trace, edits(trace, pid))
      end)
      layout.save(save, report)
    end)
    layout.headline(io.stdout, report, folder)
    if #trace.switches == 0 then
      trace:report {
        kind = "no_switches",
        message = "no sched_switch events, so no thread times; " .. RECORD,
      }
    elseif #report.tasks == 0 then
      trace:report {
        kind = "no_tasks",
        message = "this process has no FFRT task markers; " .. RECORD,
      }
    end
  end,
}
