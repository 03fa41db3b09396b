-- The tables of a CTF trace. A folder is first printed by babeltrace.
local kernel = require "lutra.formats.lttng.kernel"
local lines = require "lutra.formats.lttng.lines"
local lutra = require "lutra"
local payload = require "lutra.formats.lttng.payload"
local pocl = require "lutra.formats.pocl.lttng"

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

---@type table<string, fun(trace: lutra.Trace): any, any>
local tables = {}

function tables._events(trace)
  local read = lines.read(trace)
  report_losses(trace, read.losses)
  local events =
    read.events:map("title", { "name:text", "host:text", "process:int" }, lines.split_title)
  if
    events:head(100):value "count(payload ~= '{ }') > 0 and count(contains(payload, ' = ')) == 0"
  then
    lutra.fail(trace.name .. " has no names for its fields; print it again without --names=none")
  elseif events:value "count(context)" == 0 then
    return events:drop("title", "context"):with "thread = nil"
  end
  return events
    :match("context", CONTEXT)
    :with("process = vpid or process")
    :drop("title", "context", "vpid")
end

function tables.events(trace)
  return trace._events:select("ts", "name", "cpu", "host", "process", "tid = thread", "payload")
end

for _, more in ipairs { kernel, pocl.tables } do
  for name, make in pairs(more) do
    tables[name] = make
  end
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  local facts = pocl.headline(trace)
  if #trace.switches > 0 then
    facts[#facts + 1] = { "switches", #trace.switches }
    facts[#facts + 1] =
      { "time on CPUs", trace.sched:value "sum(tid ~= 0 and dur) or 0", "duration" }
  end
  for _, name, count in
    trace.events:group("name", "n = count()"):sort("-n"):head(#facts > 0 and 0 or 5):rows()
  do
    facts[#facts + 1] = { name, count }
  end
  return facts
end

return {
  open = function(trace)
    return trace.source or printed(trace)
  end,
  tables = tables,
  headline = headline,
}
