-- One process's FFRT tasks and worker threads, as `lutra ffrt` reports them.
local ffrt_tasks = require "lutra.models.ffrt.tasks"
local validate = require "lutra.analyses.common.validate"

local ffrt = {}

ffrt.RECORD = "capture with the tags sched and ffrt: hitrace -t 10 sched ffrt -o trace.ftrace"

---The processes that have tasks, in the order of their first steps, each with one of its threads.
---@param trace lutra.Trace
---@return lutra.Table # pid, tid and tasks
local function task_owners(trace)
  validate.has_table(trace, "task_steps", "FFRT tasks", ffrt.RECORD)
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
    local with_workers = in_order:select("tgid"):join(with_tgid(trace, owners), "tgid")
    return with_workers:value "first(pid)" or owners:value "first(pid)"
  end
  return trace
    :need(in_order, "FFRT tasks or workers", ffrt.RECORD .. ", or give -p")
    :value "first(tgid)"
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
  local listed, advice = owners:value "concat(pid, ', ')", nil
  if listed then
    advice = "these have tasks: " .. listed
  end
  trace:need(trace.threads:where("(pid or tid) == $given", values), "process " .. given, advice)
  return with_tgid(trace, owners):value("first(if tgid == $given then pid end) or $given", values)
end

---@param trace lutra.Trace
---@param owners lutra.Table
---@param pid? integer
---@return lutra.Table
local function threads_of(trace, owners, pid)
  local threads, severity = trace.threads:where "not pid", "info"
  if pid then
    local tgid =
      with_tgid(trace, owners):value("first(if pid == $pid then tgid end) or $pid", { pid = pid })
    threads = trace.threads:where("(pid or tid) == $tgid", { tgid = tgid })
  end
  if trace.threads:value "count(pid) == 0 or count(worker and not pid) > 0" then
    severity = "warning"
  end
  trace:report {
    kind = "no_process",
    severity = severity,
    message = "threads whose process is unknown (the tracefs option record-tgid tells it)",
    count = trace.threads:value "count(not pid)",
  }
  return threads:select("tid", "worker", "title = (name or '<...>') .. '-' .. tid")
end

---@param trace lutra.Trace
---@param pid? integer # either number of a process; by default, that of the first worker to run
---@return lutra.FfrtReport
function ffrt.report(trace, pid)
  trace:will_read("tasks", "task_steps", "markers", "switches", "sched", "threads")
  local owners = task_owners(trace)
  if pid then
    pid = given_pid(trace, owners, pid)
  else
    pid = default_pid(trace, owners)
  end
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
    added = ffrt_tasks.added_columns(trace.tasks),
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
---@param pid? integer # as in the report; by default, that of the first worker to run
---@return lutra.Table
function ffrt.edits(trace, pid)
  validate.has_table(trace, "task_steps", "FFRT tasks", ffrt.RECORD)
  if not pid and trace.task_steps:value "count(state)" > 0 then
    pid = default_pid(trace, task_owners(trace))
  end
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

return ffrt
