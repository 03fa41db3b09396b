-- A CTF trace's events and losses, whether it is a folder or babeltrace's text of one.
local lines = require "lutra.formats.lttng.lines"
local lutra = require "lutra"
local payload = require "lutra.formats.lttng.payload"
local zeros = require "lutra.formats.common.zeros"

local recording = {}

---Only a folder needs this module, and the many that it loads.
local function folder()
  return require "lutra.formats.lttng.folder"
end

---@param trace lutra.Trace
---@param warnings lutra.Table
local function report_losses(trace, warnings)
  for _, what in ipairs { "events", "packets" } do
    local rows = warnings:where("starts($what, lost)", { what = what })
    local message = "results are partial: the tracer lost " .. what
    if rows:value "count(not count)" > 0 then
      message = message .. ", at least"
    end
    trace:report {
      kind = "lost_" .. what,
      message = message,
      count = rows:value "sum(count or 1) or 0",
      rows = rows,
      example = "",
    }
  end
end

local CONTEXT = payload:pick {
  { "vpid", "id", key = { "pid", "vpid" } },
  { "thread", "id", key = { "tid", "vtid" } },
}

local text_of = lutra.cached(function(trace)
  local read = lines.read(trace)
  report_losses(trace, read.losses)
  return read
end)

local LOSS_TIMES =
  lutra.rule "{_} between [{since:decimal_seconds}] and [{till:decimal_seconds}]{_:rest}"

---In text, a loss may be on any CPU. Its warning is printed early, so its place gives the time only if it
---names none in seconds.
---@param trace lutra.Trace
---@return lutra.Table
local function losses_in_text(trace)
  local warnings =
    text_of(trace).losses
      :match("raw", LOSS_TIMES)
      :select("ts = position(raw)", "cpu = nil", "count", "since", "till", "domain = nil")
  local events = text_of(trace).events
  if #warnings == 0 then
    events = events:head(0)
  end
  local starts = warnings:asof(events:select("time = ts", "ts = position(raw)"))
  local zeroed = zeros.around(zeros.runs(trace, trace.source), text_of(trace).events)
  return starts
    :select("cpu", "count", "ts = since or time", "domain")
    :concat(
      starts:where("till"):select("cpu", "count = 0", "ts = till", "domain"),
      zeroed:select("ts = after")
    )
    :by_time()
end

---In order of time: cpu, count, ts, and the `domain` of the tracer, if that is known.
recording.losses = lutra.cached(function(trace)
  if trace:is_binary() then
    return folder().losses(trace)
  end
  return losses_in_text(trace)
end)

---@param events lutra.Table
---@return boolean
local function lacks_field_names(events)
  local first = events:head(100):where "payload ~= '{ }'"
  return #first > 0 and #first:where "contains(payload, ' = ')" == 0
end

---In order of time: ts, name, cpu, host, process, thread, payload.
recording.events = lutra.cached(function(trace)
  if trace:is_binary() then
    return folder().events(trace)
  end
  local events = text_of(trace).events
    :by_time()
    :map("title", { "name:text", "host:text", "process:int" }, lines.split_title)
  if lacks_field_names(events) then
    lutra.fail(trace.name .. " has no names for its fields; print it again without --names=none")
  elseif events:value "count(context)" == 0 then
    return events:drop("title"):with "thread = nil"
  end
  return events:match("context", CONTEXT):with("process = vpid or process"):drop("title", "vpid")
end)

---When programs' events may be missing: ts and dur.
recording.program_gaps = lutra.cached(function(trace)
  if trace:is_binary() then
    return folder().program_gaps(trace)
  end
  local losses = recording.losses(trace)
  return losses
    :where("ts")
    :group({}, { "start = min(ts) - 1", "dur = max(ts) + 1 - start" })
    :where("start")
    :select("ts = start", "dur")
end)

return recording
