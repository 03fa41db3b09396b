-- The files that `lutra ffrt` writes. Times are in `unit`: "us", or "ticks" for a clock of unknown rate.
local lutra = require "lutra"

local layout = {}

---Everything that the files show about one process.
---@class lutra.FfrtReport
---@field unit "us"|"ticks"
---@field tasks lutra.Table # as in the trace, grouped by label in the order of their first steps
---@field threads lutra.Table # tid, title, worker, dur, average, switch_ins
---@field slices lutra.Table # tid, worker, cpu, dur
---@field switch_outs lutra.Table # tid, worker, state, count

local RULE = "\n" .. ("-"):rep(90) .. "\n\n"

local OVERVIEW = lutra.template [[
thread num       |   {workers|>3} worker    | {others|>3} non-worker  | total            |
load ratio       |      {worker_load|.0|>3}%       |      {other_load|.0|>3}%       | {load|us|<13} {unit} |
context switch   |      {worker_outs|.0|>3}%       |      {other_outs|.0|>3}%       | {outs|<14}   |
]]

local CPU_ROW = lutra.template "{share|.0|>3}% core {cpu|<3} {dur|us|>8} {unit}\n"
local THREAD_ROW = lutra.template "{share|.0|>3}% {title|terminal|<24} {dur|us|>8} {unit}\n"

local RUNNING = lutra.template {
  before = "State                 |  Duration        |  Occurrence      |  Average\n" .. ("-"):rep(72) .. "\n",
  "running               |  {dur|us|<13} {unit}|  {switch_ins|<16}|  {average|us.0} {unit}\n",
  after = ("-"):rep(72) .. "\n\n\n",
}

local SWITCH_TYPES = lutra.template {
  before = "Switch Type           |  Switch Times / Total Times\n" .. ("-"):rep(54) .. "\n",
  "{state|terminal|<22}|    {count|>10} / {total|<6}\n",
  after = ("-"):rep(54) .. "\n\n\n",
}

local TASK_HEADER = "Label,UID,Submit_Timestamp,Ready_Timestamp,Exec_Timestamp,Done_Timestamp,Submit->Ready(us),"
  .. "Ready->Exec(us),Exec->Done(us),Cowait_Occurence,Cowait_Duration(us),Exec_Duration(us),Workers\r\n"

local TASK_ROW = lutra.template(
  "{label|csv},{gid},{submit|s.6+},{ready|s.6+},{start|s.6+},{done|s.6+},"
    .. "{to_ready|us}{no_ready},{to_start|us}{no_start},{to_done|us}{no_done},"
    .. "{blocks},{blocked_dur|us},{run_dur|us},{workers|csv}\r\n"
)

-- A gap that cannot be measured is "lost" if a later step was seen, and otherwise "None".
local GAPS = {
  "to_ready = ready - submit",
  "to_start = start - ready",
  "to_done = done - start",
  "no_ready = not to_ready and ((ready or start or done) and 'lost' or 'None')",
  "no_start = not to_start and ((start or ready and done) and 'lost' or 'None')",
  "no_done = not to_done and (done and 'lost' or 'None')",
}

local SUSPECTS = {
  { "tasks_not_ready", "not (ready or start or done)" },
  { "tasks_not_execute", "ready and not (start or done)" },
  { "tasks_not_finish", "start and not done" },
}

---A label as Python's repr gives it.
---@param text string
---@return string
local function python_string(text)
  local quote = text:find "'" and not text:find '"' and '"' or "'"
  return quote .. lutra.show((text:gsub("[\\" .. quote .. "]", "\\%0"):gsub("\t", "\\t"))) .. quote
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
---@return lutra.Table
local function overview(report)
  local outs = report.switch_outs:group({}, { "outs = sum(count) or 0", "by_workers = sum(worker and count) or 0" })
  return report.threads:group({}, {
    "workers = count(worker and ran)",
    "others = count(not worker and ran)",
    "load = sum(dur) or 0",
    "worker_load = 100 * sum(worker and dur) / load or 0",
    "other_load = 100 * sum(not worker and dur) / load or 0",
    "outs = $outs",
    "worker_outs = 100 * $by_workers / outs or 0",
    "other_outs = 100 * (outs - $by_workers) / outs or 0",
    "unit = $unit",
  }, { outs = outs:get "outs", by_workers = outs:get "by_workers", unit = report.unit })
end

---Rows with their share of the whole process's running time, longest first.
---@param report lutra.FfrtReport
---@param rows lutra.Table
---@param tie string # the column that settles a tie
---@return lutra.Table
local function ranked(report, rows, tie)
  local values = { total = report.threads:value "sum(dur) or 0", unit = report.unit }
  return rows:with({ share = "100 * dur / $total or 0", unit = "$unit" }, values):sort("-dur", "-" .. tie)
end

local KINDS = { { "worker", "worker" }, { "non-worker", "not worker" } }

---@param file file*
---@param report lutra.FfrtReport
function layout.summary(file, report)
  file:write "Summary:\n\n1) Suspect Tasks:\n\n"
  for _, suspect in ipairs(SUSPECTS) do
    file:write(suspect[1], ":", python_dict(report.tasks:where(suspect[2])), "\n")
  end
  file:write(RULE, "2) Thread Overview:\n\n")
  OVERVIEW:write(file, overview(report))
  file:write(RULE, "3) CPU Usage:\n")
  local cpus = ranked(report, report.slices:group({ "worker", "cpu" }, { dur = "sum(dur)" }), "cpu")
  for _, kind in ipairs(KINDS) do
    file:write("\ncpu usage: ", kind[1], "\n")
    CPU_ROW:write(file, cpus:where(kind[2]))
  end
  file:write(RULE, "4) Thread Distribution:\n")
  for _, kind in ipairs(KINDS) do
    local threads = ranked(report, report.threads:where("ran and " .. kind[2]), "title")
    file:write(("\nthread info: %d %s load distribution\n"):format(#threads, kind[1]))
    THREAD_ROW:write(file, threads)
  end
  file:write(RULE)
end

---@param file file*
---@param report lutra.FfrtReport
function layout.task_info(file, report)
  file:write((TASK_HEADER:gsub("%(us%)", "(" .. report.unit .. ")")))
  local rows = report.tasks:with(GAPS):map("workers or ''", "workers", function(tids)
    return "[" .. tids:gsub(" ", ", ") .. "]"
  end)
  TASK_ROW:write(file, rows)
end

---@param file file*
---@param report lutra.FfrtReport
---@param tid integer
function layout.worker(file, report, tid)
  local values = { tid = tid, unit = report.unit }
  RUNNING:write(file, report.threads:where("tid == $tid and switch_ins", values):with("unit = $unit", values))
  local outs = report.switch_outs:where("tid == $tid", values)
  SWITCH_TYPES:write(file, outs:with("total = $total", { total = outs:value "sum(count) or 0" }))
end

-- In the refined trace. `head` is the line up to the marker's text.
layout.refined = lutra.template {
  by = "edit",
  cases = { count = "{head}C|{pid}|{counter}_task|{value}", keep = "{raw}" },
}

return layout
