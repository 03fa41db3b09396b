-- The typed events of a CTF trace, from which its models work out the rest. The trace is a folder, or
-- babeltrace's text of one.
local cpu_coverage = require "lutra.formats.common.coverage"
local kernel = require "lutra.formats.lttng.kernel"
local kernel_tables = require "lutra.formats.common.kernel_tables"
local lines = require "lutra.formats.lttng.lines"
local lutra = require "lutra"
local parts = require "lutra.formats.ctf.parts"
local payload = require "lutra.formats.lttng.payload"
local pocl = require "lutra.formats.lttng.pocl"
local threads = require "lutra.formats.lttng.threads"
local zeros = require "lutra.formats.common.zeros"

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

local tables = kernel_tables(kernel)
tables.threads = threads.all
tables.processes = threads.processes

function tables._scan(trace)
  local read = lines.read(trace)
  report_losses(trace, read.losses)
  return read
end

-- Only a folder needs these, and their modules.
for _, name in ipairs { "session", "walked", "used_classes", "payload_steps" } do
  tables["_" .. name] = function(trace)
    return require("lutra.formats.lttng.folder")[name](trace)
  end
end

local LOSS_TIMES =
  lutra.rule "{_} between [{since:decimal_seconds}] and [{till:decimal_seconds}]{_:rest}"

---In text, a loss may be on any CPU. Its warning is printed early, so its place gives the time only if it
---names none in seconds.
---@param trace lutra.Trace
---@return lutra.Table
local function losses_in_text(trace)
  local warnings =
    trace._scan.losses
      :match("raw", LOSS_TIMES)
      :select("ts = position(raw)", "cpu = nil", "count", "since", "till", "domain = nil")
  local events = trace._scan.events
  if #warnings == 0 then
    events = events:head(0)
  end
  local starts = warnings:asof(events:select("time = ts", "ts = position(raw)"))
  local zeroed = zeros.around(zeros.runs(trace, trace.source), trace._scan.events)
  return starts
    :select("cpu", "count", "ts = since or time", "domain")
    :concat(
      starts:where("till"):select("cpu", "count = 0", "ts = till", "domain"),
      zeroed:select("ts = after")
    )
    :by_time()
end

---In order of time: cpu, count, ts, and the `domain` of the tracer, if that is known.
function tables._losses(trace)
  if trace:is_binary() then
    return require("lutra.formats.lttng.folder").losses(trace)
  end
  return losses_in_text(trace)
end

---What user space loses does not break the kernel's sched slices.
function tables.losses(trace)
  local rows = trace._losses
  if trace:is_binary() and trace._walked.packets:value "count(domain == 'kernel')" > 0 then
    rows = rows:where "domain ~= 'ust'"
  end
  return rows:drop "domain"
end

---@param events lutra.Table
---@return boolean
local function lacks_field_names(events)
  local first = events:head(100):where "payload ~= '{ }'"
  return #first > 0 and #first:where "contains(payload, ' = ')" == 0
end

---In order of time: ts, name, cpu, host, process, thread, payload.
function tables._events(trace)
  if trace:is_binary() then
    return require("lutra.formats.lttng.folder").events(trace)
  end
  local events = trace._scan.events
    :by_time()
    :map("title", { "name:text", "host:text", "process:int" }, lines.split_title)
  if lacks_field_names(events) then
    lutra.fail(trace.name .. " has no names for its fields; print it again without --names=none")
  elseif events:value "count(context)" == 0 then
    return events:drop("title"):with "thread = nil"
  end
  return events:match("context", CONTEXT):with("process = vpid or process"):drop("title", "vpid")
end

---When programs' events may be missing: ts and dur.
function tables._program_gaps(trace)
  if trace:is_binary() then
    return require("lutra.formats.lttng.folder").program_gaps(trace)
  end
  return trace._losses
    :where("ts")
    :group({}, { "start = min(ts) - 1", "dur = max(ts) + 1 - start" })
    :where("start")
    :select("ts = start", "dur")
end

function tables.coverage(trace)
  return cpu_coverage(trace, kernel):concat(
    trace._program_gaps:with { "recorded = false", "cause = 'lost'" }
  )
end

function tables.events(trace)
  return threads
    .identified(trace, trace._events)
    :select("ts", "name", "cpu", "host", "process", "tid = thread", "payload")
end

tables.track_events = require "lutra.formats.lttng.spans"

local as_read = lutra.cached(function(trace)
  if trace:is_binary() then
    return require("lutra.formats.lttng.folder").as_text(trace)
  end
  return trace.source
end)

for name, make in pairs(pocl) do
  tables[name] = make
end

---A trace that means nothing to the models is told by its commonest events.
---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
local function headline(trace, of_models)
  local facts, hosts = { table.unpack(of_models) }, trace._events:group("host"):where "host"
  if #facts == 0 then
    for row, name, count in trace.events:group("name", "n = count()"):sort("-n"):head(5):rows() do
      facts[row] = { name, count }
    end
  end
  if #hosts > 1 then
    table.insert(
      facts,
      { "hosts", ("%d, each on its own clock, which is not aligned"):format(#hosts) }
    )
  end
  return facts
end

return {
  open = function(trace)
    if not trace.source then
      return trace._session.source
    elseif parts.is_one(trace.source) then
      lutra.fail(trace.name .. " is only one file of a CTF trace; give the folder")
    end
  end,
  as_read = as_read,
  fields = require "lutra.formats.lttng.all_fields",
  models = { "pocl", "kernel", "devices", "system", { "tracks", ends_by_name = false } },
  tables = tables,
  headline = headline,
}
