-- The typed events of a CTF trace, from which its models work out the rest. The trace is a folder, or
-- babeltrace's text of one.
local cpu_coverage = require "lutra.formats.common.coverage"
local kernel = require "lutra.formats.lttng.kernel"
local kernel_tables = require "lutra.formats.common.kernel_tables"
local lutra = require "lutra"
local parts = require "lutra.formats.lttng.ctf.parts"
local pocl = require "lutra.formats.lttng.pocl"
local recording = require "lutra.formats.lttng.recording"
local spans = require "lutra.formats.lttng.spans"
local threads = require "lutra.formats.lttng.threads"

local tables = kernel_tables(kernel)
tables.threads = threads.all
tables.processes = threads.processes

---What user space loses does not break the kernel's sched slices.
function tables.losses(trace)
  local rows = recording.losses(trace)
  if trace:is_binary() then
    local packets = require("lutra.formats.lttng.folder").walked(trace).packets
    if packets:value "count(domain == 'kernel')" > 0 then
      rows = rows:where "domain ~= 'ust'"
    end
  end
  return rows:drop "domain"
end

function tables.coverage(trace)
  return cpu_coverage(trace, kernel):concat(
    recording.program_gaps(trace):with { "recorded = false", "cause = 'lost'" }
  )
end

function tables.events(trace)
  return threads
    .identified(trace, recording.events(trace))
    :select("ts", "name", "cpu", "host", "process", "tid = thread", "payload")
end

function tables.track_events(trace)
  local edges = spans.edges(trace, recording.events(trace))
  if not edges then
    return spans.none()
  end
  return spans.paired(trace, edges, recording.losses(trace), recording.program_gaps(trace))
end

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
  local facts, hosts =
    { table.unpack(of_models) }, recording.events(trace):group("host"):where "host"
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
      return require("lutra.formats.lttng.folder").session(trace).source
    elseif parts.is_one(trace.source) then
      lutra.fail(trace.name .. " is only one file of a CTF trace; give the folder")
    end
  end,
  as_read = as_read,
  fields = require "lutra.formats.lttng.all_fields",
  models = { "pocl", "kernel", "devices", "system", { "tracks", ends_by_name = false } },
  tables = tables,
  headline = headline,
  clocks = function(trace)
    return require "lutra.formats.lttng.ties"(trace)
  end,
}
