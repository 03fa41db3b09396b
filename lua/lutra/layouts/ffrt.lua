-- What `lutra ffrt` writes. Times are in microseconds, or in ticks if the clock's rate is unknown.
local lutra = require "lutra"
local words = require "lutra.layouts.findings.words"

local layout = {}

---Everything that is shown about one process.
---@class lutra.FfrtReport
---@field pid? integer
---@field unit lutra.Unit # of durations
---@field tasks lutra.Table # as in the trace, and their `order` there; those of a label together
---@field added? lutra.ColumnInfo[] # the columns that the user has added to those
---@field threads lutra.Table # tid, title, worker, switch_ins; dur and average if it has a whole slice
---@field cpus lutra.Table # worker, cpu, dur
---@field switch_outs lutra.Table # tid, worker, state, count
---@field others lutra.Table # pid and tasks of the other processes that have any

local RULE = "\n" .. ("-"):rep(90) .. "\n\n"

local OVERVIEW = [[
thread num       |   %3d worker    | %3d non-worker  | total            |
load ratio       |      %3.0f%%       |      %3.0f%%       | %-13s %s |
context switch   |      %3.0f%%       |      %3.0f%%       | %-14d   |
]]

local CPU_ROW = lutra.template "{share|.0|>3}% core {cpu|<3} {dur|us|>8} {unit}\n"
local THREAD_ROW = lutra.template "{share|.0|>3}% {title|terminal|<24} {dur|us|>8} {unit}\n"

local WORKER = [[
State                 |  Duration        |  Occurrence      |  Average
------------------------------------------------------------------------
%s------------------------------------------------------------------------


Switch Type           |  Switch Times / Total Times
------------------------------------------------------
%s------------------------------------------------------


]]
local RUNNING_ROW = "running               |  %-13s %s|  %-16d|  %s %s\n"
local SWITCH_ROW = "%-22s|    %10d / %-6d\n"

local TASK_HEADER = "Label,UID,Submit_Timestamp,Ready_Timestamp,Exec_Timestamp,Done_Timestamp,Submit->Ready(us),"
  .. "Ready->Exec(us),Exec->Done(us),Cowait_Occurence,Cowait_Duration(us),Exec_Duration(us),Workers"

local TASK_ROW = "{label|csv},{gid},{submit|s.6+},{ready|s.6+},{start|s.6+},{done|s.6+},"
  .. "{to_ready|us}{no_ready},{to_start|us}{no_start},{to_done|us}{no_done},"
  .. "{blocks},{blocked_dur|us},{run_dur|us},{workers|csv}"

-- How to write a column that the user has added to the tasks, by its unit. The suffix follows its name.
local ADDED = {
  duration = { suffix = "(us)", filter = "us" },
  ticks = { suffix = "(us)", filter = "us" },
  instant = { suffix = "", filter = "s.6+" },
}
local ADDED_PLAIN = { suffix = "", filter = "csv" }

-- A gap that cannot be measured is "lost" if a later step was seen, and otherwise "None".
local GAPS = {
  "to_ready = ready - submit",
  "to_start = start - ready",
  "to_done = done - start",
  "was_ready = ready ~= nil or start ~= nil or done ~= nil",
  "was_started = start ~= nil or (ready ~= nil and done ~= nil)",
  "no_ready = if to_ready then '' elseif was_ready then 'lost' else 'None' end",
  "no_start = if to_start then '' elseif was_started then 'lost' else 'None' end",
  "no_done = if to_done then '' elseif done then 'lost' else 'None' end",
}

-- Among the tasks that are not done.
local SUSPECTS = {
  { "tasks_not_ready", "not (ready or start)" },
  { "tasks_not_execute", "ready and not start" },
  { "tasks_not_finish", "start" },
}

---A label as Python's repr gives it.
---@param text string
---@return string
local function python_string(text)
  local quote = "'"
  if text:find "'" and not text:find '"' then
    quote = '"'
  end
  local escaped = text:gsub("[\\" .. quote .. "]", "\\%0"):gsub("\t", "\\t")
  return quote .. lutra.show(escaped) .. quote
end

---@param tasks lutra.Table
---@return string # a Python dict from label to gids
local function python_dict(tasks)
  local entries = {}
  for row, label, gids in tasks:sort("order"):group("label", { gids = "concat(gid, ', ')" }):rows() do
    entries[row] = ("%s: [%s]"):format(python_string(label or ""), gids)
  end
  return "{" .. table.concat(entries, ", ") .. "}"
end

---@param report lutra.FfrtReport
---@return string
local function unit_of(report)
  if report.unit == "ticks" then
    return "ticks"
  end
  return "us"
end

---@param part integer
---@param whole integer
---@return number part # in per cent
---@return number rest
local function shares(part, whole)
  if whole <= 0 then
    return 0, 0
  end
  return 100 * part / whole, 100 * (whole - part) / whole
end

---@param report lutra.FfrtReport
---@return string
local function overview(report)
  local ran = report.threads
    :group({}, {
      "all = count(dur)",
      "workers = count(worker and dur)",
      "load = sum(dur) or 0",
      "part = sum(if worker then dur end) or 0",
    })
    :record()
  local outs = report.switch_outs
    :group({}, { "all = sum(count) or 0", "part = sum(if worker then count end) or 0" })
    :record()
  local worker_load, other_load = shares(ran.part, ran.load)
  local worker_outs, other_outs = shares(outs.part, outs.all)
  local load = lutra.filter(ran.load, "us", report.unit)
  return OVERVIEW:format(
    ran.workers,
    ran.all - ran.workers,
    worker_load,
    other_load,
    load,
    unit_of(report),
    worker_outs,
    other_outs,
    outs.all
  )
end

---Rows with their share of the whole process's running time, longest first.
---@param report lutra.FfrtReport
---@param rows lutra.Table
---@param tie string # the column that settles a tie
---@return lutra.Table
local function ranked(report, rows, tie)
  local values = { total = rows:value "sum(dur) or 0", unit = unit_of(report) }
  return rows
    :with({ share = "100 * dur / $total or 0", unit = "$unit" }, values)
    :sort("-dur", "-" .. tie)
end

local KINDS = { { "worker", "worker" }, { "non-worker", "not worker" } }

---@param file file*
---@param report lutra.FfrtReport
local function summary(file, report)
  file:write "Summary:\n\n1) Suspect Tasks:\n\n"
  local unfinished = report.tasks:where "not done"
  for _, suspect in ipairs(SUSPECTS) do
    file:write(suspect[1], ":", python_dict(unfinished:where(suspect[2])), "\n")
  end
  file:write(RULE, "2) Thread Overview:\n\n", overview(report), RULE, "3) CPU Usage:\n")
  local cpus, threads =
    ranked(report, report.cpus, "cpu"), ranked(report, report.threads:where "dur", "title")
  for _, kind in ipairs(KINDS) do
    file:write("\ncpu usage: ", kind[1], "\n")
    CPU_ROW:write(file, cpus:where(kind[2]))
  end
  file:write(RULE, "4) Thread Distribution:\n")
  for _, kind in ipairs(KINDS) do
    local rows = threads:where(kind[2])
    file:write(("\nthread info: %d %s load distribution\n"):format(#rows, kind[1]))
    THREAD_ROW:write(file, rows)
  end
  file:write(RULE)
end

---@param file file*
---@param report lutra.FfrtReport
local function task_info(file, report)
  local header, row, added = TASK_HEADER, TASK_ROW, {}
  for index, column in ipairs(report.added or {}) do
    local form = ADDED[column.unit] or ADDED_PLAIN
    added[index] = ("added%d = %s"):format(index, column.name)
    header = ("%s,%s%s"):format(header, column.name, form.suffix)
    row = ("%s,{added%d|%s}"):format(row, index, form.filter)
  end
  file:write(header:gsub("%(us%)", "(" .. unit_of(report) .. ")"), "\r\n")
  local rows = report.tasks:with(added):with(GAPS):map("workers or ''", "workers", function(tids)
    return "[" .. tids:gsub(" ", ", ") .. "]"
  end)
  lutra.template(row .. "\r\n"):write(file, rows)
end

---@param title string # of a worker
---@return string
local function file_of(title)
  return lutra.show(title):gsub("[/\\]", "_"):sub(-200) .. ".txt"
end

---@param save fun(name: string, writer: lutra.Writer)
---@param report lutra.FfrtReport
local function save_workers(save, report)
  local switch_rows, unit = {}, unit_of(report)
  local outs = report.switch_outs:over("tid", "total = whole(sum(count))")
  for _, tid, state, count, total in outs:rows("tid", "state", "count", "total") do
    switch_rows[tid] = (switch_rows[tid] or "")
      .. SWITCH_ROW:format(lutra.show(state), count, total)
  end
  for _, worker in ipairs(report.threads:where("worker"):records()) do
    local dur = lutra.filter(worker.dur or 0, "us", report.unit)
    local average = lutra.filter(worker.average or 0, "us.0", report.unit)
    local running = ""
    if worker.switch_ins then
      running = RUNNING_ROW:format(dur, unit, worker.switch_ins, average, unit)
    end
    save(file_of(worker.title), WORKER:format(running, switch_rows[worker.tid] or ""))
  end
end

---@param save fun(name: string, writer: lutra.Writer)
---@param report lutra.FfrtReport
function layout.save(save, report)
  save("summary.txt", function(file)
    summary(file, report)
  end)
  save("task_info.csv", function(file)
    task_info(file, report)
  end)
  save_workers(save, report)
end

---lutra removes no file, so those of another run's workers stay.
---@param file file*
---@param report lutra.FfrtReport
---@param folder string
local function name_leftovers(file, report, folder)
  local written, others = {}, {}
  for _, title in report.threads:where("worker"):rows "title" do
    written[file_of(title)] = true
  end
  for _, path in ipairs(lutra.files(folder, 1)) do
    local name = path:match "[^/]*%-%d+%.txt$"
    if name and not written[name] then
      table.insert(others, name)
    end
  end
  if #others > 0 then
    local count = words.count(#others, "worker file")
    file:write(("Not from this run: %s, such as %s\n"):format(count, lutra.show(others[1])))
  end
end

---@param file file*
---@param folder string
local function name_old_refined(file, folder)
  for _, path in ipairs(lutra.files(folder, 1)) do
    if path:find "/trace_refine%.ftrace$" then
      file:write "Not from this run: trace_refine.ftrace\n"
    end
  end
end

---@param file file*
---@param report lutra.FfrtReport
local function name_busiest(file, report)
  local ran = report.threads:where("dur"):sort "-dur"
  if #ran > 0 then
    file:write(
      ("Busiest thread: %s, %s %s of the process's %s\n"):format(
        lutra.show(ran:get "title"),
        lutra.filter(ran:get "dur", "us", report.unit),
        unit_of(report),
        lutra.filter(ran:value "sum(dur)", "us", report.unit)
      )
    )
  end
end

---@param file file*
---@param report lutra.FfrtReport
---@param folder string
---@param lacks_refined? boolean # no refined trace was written
function layout.headline(file, report, folder, lacks_refined)
  local workers = report.threads:value "count(worker)"
  file:write(
    ("Process %s: %s, %d done; %s among %s\n"):format(
      report.pid or "unknown",
      words.count(#report.tasks, "task"),
      report.tasks:value "count(done)",
      words.count(workers, "worker"),
      words.count(#report.threads, "thread")
    )
  )
  name_busiest(file, report)
  if #report.others > 0 then
    local listed = report.others:sort("-tasks"):value "concat(pid .. ' (' .. tasks .. ')', ', ')"
    file:write("Other processes with tasks, for -p: ", listed, "\n")
  end
  local wrote = "Wrote summary.txt, task_info.csv, trace_refine.ftrace and %s in %s\n"
  if lacks_refined then
    wrote = "Wrote summary.txt, task_info.csv and %s in %s\n"
  end
  file:write(wrote:format(words.count(workers, "worker file"), lutra.show(folder)))
  name_leftovers(file, report, folder)
  if lacks_refined then
    name_old_refined(file, folder)
  end
end

-- In the refined trace. `head` is the line up to the marker's text.
layout.refined = lutra.template {
  by = "edit",
  cases = { count = "{head}C|{pid}|{counter}_task|{value}", keep = "{raw}" },
}

local HEAD =
  "{comm|or <...>|>16}-{tid|or 0|<5} ({pid|or -----|>5}) [{cpu}] {flags|or ....} {ts|s.9}: "
local EVENT = HEAD .. "{name}: {payload}\n"

local AS_TEXT = lutra.template {
  EVENT,
  by = "edit",
  cases = { count = HEAD .. "tracing_mark_write: C|{owner}|{counter}_task|{value}\n", keep = EVENT },
}

local ROWS_AT_ONCE = 1 << 18 -- so that few payloads are held at a time

-- `gsub` calls Lua for each distinct text, so it gets only the few payloads that need it.
local ON_ONE_LINE = {
  "multiline = if contains(payload, '\\n') then payload end",
  "payload = gsub(multiline, '\\n', ' ') or payload",
}

---The refined trace of a binary capture, as the kernel would print it.
---@param file file*
---@param events lutra.Table # with `is_marker`; and `edit`, `owner`, `counter` and `value` where one changes
function layout.write_as_text(file, events)
  local rows = events
    :where("edit ~= 'drop'")
    :with("name = if is_marker then 'tracing_mark_write' else name end")
    :map("cpu", "cpu:text", function(cpu)
      return ("%03d"):format(cpu)
    end)
  file:write "# tracer: nop\n#\n"
  for done = 0, #rows - 1, ROWS_AT_ONCE do
    local some = rows:tail(#rows - done):head(ROWS_AT_ONCE)
    AS_TEXT:write(file, some:with(ON_ONE_LINE))
  end
end

---@param whole lutra.Trace
---@return lutra.Trace # itself; or of a combined trace, the file that has FFRT's markers
local function file_with_markers(whole)
  local found = {}
  whole:by_file(function(file)
    if file == whole or #file:optional("markers", "ts") > 0 then
      table.insert(found, file)
    end
  end)
  if #found ~= 1 then
    lutra.fail "the refined trace is a copy of the file that has the markers, so just one of the files must have them"
  end
  return found[1]
end

---A binary capture has no lines to change, so all its events are written as text.
---@param file file*
---@param whole lutra.Trace
---@param changes lutra.Table # from `ffrt.edits`
function layout.write_refined(file, whole, changes)
  local trace = file_with_markers(whole)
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

return layout
