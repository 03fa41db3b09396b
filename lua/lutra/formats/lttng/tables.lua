-- The typed events of a CTF trace, from which its models work out the rest. A folder is first printed
-- by babeltrace.
local lines = require "lutra.formats.lttng.lines"
local linux = require "lutra.formats.lttng.linux"
local lutra = require "lutra"
local payload = require "lutra.formats.lttng.payload"
local pocl = require "lutra.formats.lttng.pocl"
local with_system = require "lutra.formats.common.system"

---@param trace lutra.Trace
---@param warnings lutra.Table
local function report_losses(trace, warnings)
  for _, what in ipairs { "events", "packets" } do
    local rows = warnings:where("starts($what, lost)", { what = what })
    trace:report {
      kind = "lost_" .. what,
      message = ("results are partial: the tracer lost %s%s"):format(
        what,
        rows:value "count(not count)" > 0 and ", at least" or ""
      ),
      count = rows:value "sum(count or 1) or 0",
      rows = rows,
      example = "",
    }
  end
end

---@param trace lutra.Trace
---@return lutra.Source
local function printed(trace)
  local folder = trace.path:gsub("^%-", "./-")
  local result, cause = lutra.run(
    { "babeltrace2", "--clock-seconds", "--no-delta", "--color=never", folder },
    trace.name
  )
  if not result then
    lutra.fail(
      ("%s is a CTF trace, which needs babeltrace2 (%s); install it: apt-get install babeltrace2"):format(
        trace.name,
        cause
      )
    )
  elseif result.status ~= 0 then
    local said = result.err:bytes(-400):gsub("%s+", " ")
    lutra.fail(
      ("%s: babeltrace2 cannot read it (exit status %d): ...%s"):format(
        trace.name,
        result.status,
        said
      )
    )
  else
    report_losses(trace, lines.losses(result.err):drop "raw")
  end
  return assert(result).out
end

local CONTEXT = payload:pick {
  { "vpid", "id", key = { "pid", "vpid" } },
  { "thread", "id", key = { "tid", "vtid" } },
}

---@type table<string, lutra.Maker>
local tables = {}

function tables._scan(trace)
  local read = lines.read(trace)
  report_losses(trace, read.losses)
  return read
end

local LOSS_START = lutra.rule "{_} between [{since:decimal_seconds}]{_:rest}"

---A loss may be on any CPU. Its warning is printed early, so its place gives the time only if it names
---none in seconds.
function tables.losses(trace)
  local warnings = trace._scan.losses
    :match("raw", LOSS_START)
    :select("ts = position(raw)", "cpu = nil", "count", "since")
  local events = trace._scan.events:head(#warnings > 0 and math.maxinteger or 0)
  return warnings
    :asof(events:select("time = ts", "ts = position(raw)"))
    :select("cpu", "count", "ts = since or time")
    :by_time()
end

---@param events lutra.Table
---@return boolean
local function lacks_field_names(events)
  local first = events:head(100):where "payload ~= '{ }'"
  return #first > 0 and #first:where "contains(payload, ' = ')" == 0
end

---In order of time: ts, name, cpu, host, process, thread, payload.
function tables._events(trace)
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

function tables.events(trace)
  return trace._events:select("ts", "name", "cpu", "host", "process", "tid = thread", "payload")
end

for _, more in ipairs { linux, pocl } do
  for name, make in pairs(more) do
    tables[name] = make
  end
end

---A trace that means nothing to the models is told by its commonest events.
---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
local function headline(trace, of_models)
  if #of_models > 0 then
    return of_models
  end
  local facts = {}
  for row, name, count in trace.events:group("name", "n = count()"):sort("-n"):head(5):rows() do
    facts[row] = { name, count }
  end
  return facts
end

return {
  open = function(trace)
    return trace.source or printed(trace)
  end,
  models = { "pocl", "devices", "kernel", "system" },
  tables = with_system(tables),
  headline = headline,
}
