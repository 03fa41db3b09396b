-- The tables of an Ascend database.
local host = require "lutra.formats.ascend-db.host"
local job = require "lutra.formats.ascend-db.job"
local places = require "lutra.formats.common.place"
local profile = require "lutra.formats.common.ascend.profile"
local reading = require "lutra.formats.ascend-db.reading"
local slices = require "lutra.formats.ascend-db.slices"
local summaries = require "lutra.formats.common.ascend.summaries"
local work = require "lutra.formats.ascend-db.work"

---@type table<string, lutra.Maker>
local tables = {
  slices = slices.all,
  marks = slices.marks,
  threads = slices.threads,
  device_work = work.all,
  device_steps = work.steps,
  coverage = work.gaps,
  backward_links = host.backward_links,
}

function tables.host_work(trace)
  return host.spans(trace):drop("category", "pid")
end

function tables.device_memory(trace)
  local allocations = reading.rows(trace, "allocations"):distinct("ts"):rename { operator = "name" }
  local rows = reading
    .with_texts(trace, reading.rows(trace, "memory"), "component")
    :where("component == $allocator", { allocator = summaries.ALLOCATOR })
    :join(reading.with_texts(trace, allocations, "operator"), "ts")
  if rows:value "count(device)" == 0 and #rows > 0 then
    rows = rows:with("device = $device", { device = job.device(trace) })
  end
  return rows:select("ts", "device", "allocated", "reserved", "operator")
end

---@param trace lutra.Trace
---@return lutra.Fact[]
local function headline(trace)
  local facts = { { "read from", trace.name:match "[^/]*$" } }
  places.add_fact(facts, job.place(trace))
  for _, device, name in reading.rows(trace, "npus"):where("device and name"):rows("device", "name") do
    table.insert(facts, { "device " .. device, name })
  end
  table.insert(facts, { "threads", #trace.threads })
  return facts
end

---@param trace lutra.Trace
---@return lutra.Table
local function span(trace)
  local function ends_of(name)
    local rows = reading.rows(trace, name):ensure "stop"
    return rows:group({}, { "first = min(ts)", "last = max(stop or ts)" })
  end
  return ends_of("tasks")
    :concat(
      ends_of "collectives",
      ends_of "calls",
      ends_of "host",
      ends_of "ranges",
      ends_of "memory"
    )
    :group({}, { "first = min(first)", "last = max(last)" })
end

return {
  models = { "devices" },
  tables = tables,
  repeats = "role == 'derived'",
  headline = headline,
  span = span,
  clock_start = function()
    return 0
  end,
  clocks = function(trace)
    return { profile.tie(trace, 0) }
  end,
}
