-- The traced threads and their processes, and when each thread was on a CPU.
local calls = require "lutra.formats.nsys.calls"
local database = require "lutra.formats.nsys.database"
local ids = require "lutra.models.common.ids"
local lutra = require "lutra"
local ranges = require "lutra.formats.nsys.ranges"

local threads = {}

---If some switches are missing, the others may pair wrongly, so none is used.
---@type fun(trace: lutra.Trace): lutra.Table # ts, cpu, isSchedIn, globalTid
threads.switches = lutra.cached(function(trace)
  local rows, outcome = database.read(trace, "SCHED_EVENTS", {
    { "ts", "ns", key = "start", required = true },
    { "isSchedIn", "int", required = true },
    { "globalTid", "int" },
    { "cpu", "int" },
  })
  if outcome.is_partial then
    rows = rows:head(0)
  end
  return database.with_lengths(trace, rows:with "stop = ts"):where("globalTid"):sort "ts"
end)

local all = lutra.cached(function(trace)
  local listed =
    database.read(trace, "ThreadNames", { { "globalTid", "int" }, { "nameId", "int" } })
  local rows = listed:select("globalTid"):beside(database.names(trace, listed, "nameId"))
  for _, read in ipairs { calls.of_cuda, calls.of_system, ranges.all, threads.switches } do
    rows = rows:concat(read(trace):group "globalTid")
  end
  rows = rows:where("globalTid"):group("globalTid", "name = last(name)"):sort("globalTid"):with {
    "id = globalTid & 0xffffff",
    "pid = " .. database.pid_in "globalTid",
    "may_keep = true",
  }
  return ids.made_unique(rows):select("tid = unique", "pid", "name", "os_tid = id", "globalTid")
end)

---@param trace lutra.Trace
---@return lutra.Table # tid, pid, name, os_tid
function threads.table(trace)
  return all(trace):drop "globalTid"
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `globalTid`
---@param name string
---@return lutra.Table # with the thread's unique id in a column of that name
function threads.with_ids(trace, rows, name)
  return rows:defer(name .. ":int", function(some)
    return some
      :select("globalTid")
      :join(all(trace):select { "globalTid", [name] = "tid" }, "globalTid")
  end)
end

---An export lists every process of the machine, but only those with a traced thread are of interest.
---@param trace lutra.Trace
---@return lutra.Table # pid, name, os_pid
function threads.processes(trace)
  local named = database
    .read(trace, "PROCESSES", { { "globalPid", "int" }, "name" })
    :group("pid = " .. database.pid_in "globalPid", "name = last(name)")
  return all(trace)
    :group("pid", "os_pid = first(globalTid >> 24 & 0xffffff)")
    :join(named, "pid")
    :select("pid", "name", "os_pid")
end

---Two switches in a row that go the same way show that one is missing, and the time between them is unknown.
---@param trace lutra.Trace
---@return lutra.Table # ts, dur, tid, is_running, cpu, call
function threads.cpu_spans(trace)
  local spans = threads
    .switches(trace)
    :with("is_running = isSchedIn ~= 0")
    :over("globalTid", { "dur = if next(is_running) ~= is_running then next(ts) - ts end" })
    :where "dur"
  local system = calls.of_system(trace):select("ts", "dur", "globalTid", "call = name")
  return threads.with_ids(trace, spans:enclosing(system, "globalTid"), "tid"):select(
    "ts",
    "dur",
    "tid",
    "is_running",
    "cpu = if is_running then cpu end",
    "call = if not is_running then call end"
  )
end

return threads
