-- The tables of an export of Nsight Systems.
local calls = require "lutra.formats.nsys.calls"
local database = require "lutra.formats.nsys.database"
local ranges = require "lutra.formats.nsys.ranges"
local slices = require "lutra.formats.nsys.slices"
local threads = require "lutra.formats.nsys.threads"
local work = require "lutra.formats.nsys.work"

---@type table<string, lutra.Maker>
local tables = {
  device_work = work.table,
  device_steps = work.steps,
  device_memory = work.memory,
  coverage = work.gaps,
  host_work = slices.host_work,
  track_events = slices.track_events,
  threads = threads.table,
  processes = threads.processes,
  cpu_spans = threads.cpu_spans,
}

local READ =
  { NVTX_EVENTS = true, SCHED_EVENTS = true, CUDA_GPU_MEMORY_USAGE_EVENTS = true, OSRT_API = true }

---@param name string
---@return boolean # whether it is a table of events that is not read, such as MPI_P2P_EVENTS
local function is_unread(name)
  local has_events = name:find "_EVENTS$"
    or name:find "_API$"
    or name:find "_WORKLOAD$"
    or name:find "^GPU_METRICS$"
  return has_events ~= nil and not READ[name]
end

-- The `severity` of nsys's warnings and errors.
local WARNING, ERROR = 2, 3

---@param trace lutra.Trace
local function report_omissions(trace)
  local db, unread = database.of(trace), {}
  for _, name in ipairs(db:tables()) do
    if is_unread(name) then
      table.insert(unread, name)
    end
  end
  if #unread > 0 then
    trace:report {
      kind = "unread_tables",
      severity = "info",
      message = "tables that are not read: " .. table.concat(unread, ", "),
    }
  end
  local complaints = db:table("DIAGNOSTIC_EVENT", { { "severity", "int" }, "text" })
    :where("text and severity in $serious", { serious = { WARNING, ERROR } })
  if #complaints > 0 then
    trace:report {
      kind = "diagnostics",
      severity = "info",
      message = "warnings and errors of nsys itself",
      count = #complaints,
      example = complaints:get "text",
    }
  end
end

function tables.metadata(trace)
  local db, columns = database.of(trace), { "name", "value" }
  report_omissions(trace)
  return db:table("META_DATA_EXPORT", columns):concat((db:table("EXPORT_META_DATA", columns)))
end

---@param trace lutra.Trace
---@param name string
---@return string?
local function stated(trace, name)
  return trace.metadata:value("first(if name == $name then value end)", { name = name })
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  local facts, version = {}, stated(trace, "EXPORT_PRODUCT_VERSION")
  if version then
    table.insert(facts, { "written by", "Nsight Systems " .. version })
  end
  table.insert(facts, { "processes", #trace.processes })
  table.insert(facts, { "threads", #trace.threads })
  return facts
end

---@param trace lutra.Trace
---@return lutra.Table
local function span(trace)
  local extent = { "first = min(ts)", "last = max(ts + (dur or 0))" }
  local rows = work.table(trace):group({}, extent)
  for _, read in ipairs { calls.of_cuda, calls.of_system, ranges.all, threads.switches } do
    rows = rows:concat(read(trace):group({}, extent))
  end
  return rows:group({}, { "first = min(first)", "last = max(last)" })
end

---Times count from the session's start, unless the export has moved them.
---@param trace lutra.Trace
---@return integer?
local function clock_start(trace)
  local shift = stated(trace, "EXPORT_PARAM_TIME_SHIFT")
  if shift and shift ~= "0" then
    return nil
  elseif stated(trace, "EXPORT_PARAM_TIME_NORMALIZE") == "true" then
    return 0
  end
  return database
    .read(trace, "TARGET_INFO_SESSION_START_TIME", { { "utcEpochNs", "int" } })
    :value "first(utcEpochNs)"
end

return {
  models = { "tracks", "devices" },
  tables = tables,
  headline = headline,
  span = span,
  clock_start = clock_start,
}
