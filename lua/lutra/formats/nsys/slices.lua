-- What the host's threads did, and all spans as the model `tracks` takes them.
local calls = require "lutra.formats.nsys.calls"
local database = require "lutra.formats.nsys.database"
local ranges = require "lutra.formats.nsys.ranges"
local short_name = require "lutra.models.devices.short_name"
local threads = require "lutra.formats.nsys.threads"
local work = require "lutra.formats.nsys.work"

local slices = {}

local ROLE_OF_RANGE = "role = if is_operator then 'operator' else 'annotation' end"

---@param trace lutra.Trace
---@return lutra.Table # ts, dur, name, track, role, shape
function slices.host_work(trace)
  local nested = ranges
    .all(trace)
    :where("eventType == $nested and dur", ranges.TYPES)
    :defer("shape", ranges.shapes)
    :select("ts", "dur", "name", "globalTid", ROLE_OF_RANGE, "shape")
  -- Other threads spend their lives in calls such as poll, which explain nothing of a device.
  local of_system = calls.of_system(trace)
  if #of_system > 0 then
    of_system = of_system:semi_join(calls.of_cuda(trace), "globalTid")
  end
  local rows = nested:concat(
    calls.of_cuda(trace):select("ts", "dur", "name", "globalTid", "role = 'call'"),
    of_system:select("ts", "dur", "name", "globalTid")
  )
  return threads.with_ids(trace, rows, "track"):drop "globalTid"
end

local PHASE_OF_RANGE =
  "phase = if eventType == $mark then 'instant' elseif dur then 'whole' else 'begin' end"

---@param trace lutra.Trace
---@return lutra.Table
local function on_threads(trace)
  local marked = ranges.all(trace):select({
    "ts",
    "dur",
    "name",
    "globalTid",
    PHASE_OF_RANGE,
    "async = eventType == $async",
    "category = 'nvtx'",
    ROLE_OF_RANGE,
  }, ranges.TYPES)
  local rows = marked:concat(
    calls
      .of_cuda(trace)
      :select("ts", "dur", "name", "globalTid", "category = 'cuda'", "role = 'launch'"),
    calls.of_system(trace):select("ts", "dur", "name", "globalTid", "category = 'osrt'")
  )
  return threads
    .with_ids(trace, rows, "tid")
    :with({
      "phase = phase or 'whole'",
      "async = async == true",
      "process = " .. database.pid_in "globalTid",
      "stack = if async then -row() else tid or 0 end",
    })
    :join(trace.threads:select("tid", "thread = name", "track = tostring(tid)"), "tid")
    :with({ "track = if async then name else track end", "thread = if not async then thread end" })
    :drop "globalTid"
end

-- Past every thread's id.
local FIRST_STREAM = 1 << 48

---@param trace lutra.Trace
---@return lutra.Table
local function on_streams(trace)
  return work
    .table(trace)
    :per({ "pid", "device", "stream" }, function(used)
      return used:select({
        "track = 'GPU ' .. device .. ' stream ' .. (tostring(stream) or '?')",
        "thread = track",
        "stack = $first + row()",
      }, { first = FIRST_STREAM })
    end)
    :select(
      "ts",
      "dur",
      "name",
      "phase = 'whole'",
      "async = false",
      "category = 'gpu'",
      "role = kind",
      "process = pid",
      "track",
      "thread",
      "stack"
    )
end

---@param rows lutra.Table
---@return lutra.Table # with `short_name`, which differs from `name` only for kernels
local function with_short_names(rows)
  return rows
    :map("if role in {'compute', 'communication'} then name end", "short:text", short_name)
    :with "short_name = short or name"
end

---@param trace lutra.Trace
---@return lutra.Table
function slices.track_events(trace)
  return on_threads(trace)
    :concat(on_streams(trace))
    :join(trace.processes:select("process = pid", "process_name = name"), "process")
    :defer("short_name", with_short_names)
end

return slices
