-- The device's work, with its launches and origins; its steps; and what of it is lost.
local groups = require "lutra.formats.common.ascend.groups"
local hccl = require "lutra.formats.common.ascend.hccl"
local host = require "lutra.formats.ascend-db.host"
local job = require "lutra.formats.ascend-db.job"
local lutra = require "lutra"
local places = require "lutra.formats.common.place"
local reading = require "lutra.formats.ascend-db.reading"

local work = {}

---@param trace lutra.Trace
---@param rows lutra.Table # with a `device` that may be null
---@return lutra.Table
local function on_devices(trace, rows)
  local known = rows:value "count(device)"
  if known == #rows then
    return rows
  elseif known == 0 then
    return rows:with("device = $device", { device = job.device(trace) })
  end
  return rows:with("device = device or $device", { device = rows:value "first(device)" })
end

---Every task, with `is_kernel`; and if so, its `name` and `op_type` as ids. The others are waits, copies and the parts
---of collectives.
---@type fun(trace: lutra.Trace): lutra.Table
work.tasks = lutra.cached(function(trace)
  local kernels = reading.rows(trace, "kernels"):with "is_kernel = true"
  local tasks = on_devices(trace, reading.rows(trace, "tasks"))
  local rows = tasks:join(kernels, "task")
  if #rows > #tasks then
    rows = tasks:join(kernels:distinct "task", "task")
  end
  return rows:with "dur = stop - ts"
end)

---ts, dur, name, device, connection, and what `hccl.described` gives.
---@type fun(trace: lutra.Trace): lutra.Table
work.collectives = lutra.cached(function(trace)
  local rows = reading.rows(trace, "collectives")
  local tasks = reading.rows(trace, "tasks")
  if rows:value "count(device)" < #rows and tasks:value "min(device) < max(device)" then
    rows =
      rows:drop("device"):join(tasks:group("connection", "device = first(device)"), "connection")
  end
  rows = reading.with_texts(trace, reading.named(trace, rows), "data_type", "data_types")
  rows = groups.with_sizes(job.with_groups(trace, rows), job.group_sizes(trace))
  return on_devices(trace, rows)
    :select("ts", "dur = stop - ts", "name", "device", "connection")
    :beside(hccl.described(rows))
end)

---@param rows lutra.Table
---@param others lutra.Table
---@return lutra.Table # each row with the first of the others that has its `connection`
local function connected(rows, others)
  local joined = rows:join(others, "connection")
  if #joined > #rows then
    return rows:join(others:distinct "connection", "connection")
  end
  return joined
end

---@param trace lutra.Trace
---@return lutra.Table # `device_work`
function work.all(trace)
  local kernels = work.tasks(trace):where "is_kernel"
  local rows = reading
    .named(trace, kernels)
    :select("ts", "dur", "name", "device", "stream", "connection", "kind = 'compute'")
    :concat(work.collectives(trace):with "kind = 'communication'")
  local launches = reading.rows(trace, "calls"):select(
    "connection",
    "launch_ts = ts",
    "launch_dur = stop - ts",
    "launch_track = " .. host.TID
  )
  local origins = host.linked(trace):select("connection", "origin_ts = ts", "origin_track = track")
  local asked = connected(connected(rows:select "connection", launches), origins)
  return places.added_to(rows:beside(asked):drop "connection", job.place(trace))
end

---Work belongs to the step that asked for it. So where both launches and operators are lost, no step is known.
---@param trace lutra.Trace
---@return lutra.Table # `device_steps`
function work.steps(trace)
  local steps = reading.rows(trace, "steps"):select("ts", "dur = stop - ts", "step")
  if #steps == 0 then
    return host.steps(trace)
  end
  local has_launches = #reading.rows(trace, "calls") > 0 and reading.is_whole(trace, "calls")
  if not has_launches and not reading.is_whole(trace, "linked", "links") then
    trace:report {
      kind = "unknown_steps",
      message = "the steps are left out, because nothing tells which of them asked for the work",
    }
    return steps:head(0)
  end
  return steps
end

---@param trace lutra.Trace
---@return string? # a table that has no rows, although others name work that belongs in it
local function emptied_table(trace)
  if #reading.rows(trace, "tasks") == 0 and #reading.rows(trace, "kernels") > 0 then
    return "TASK"
  end
  local names = reading.rows(trace, "strings")
  if #reading.rows(trace, "kernels") == 0 and #names:where "starts(value, 'KERNEL_')" > 0 then
    return "COMPUTE_TASK_INFO"
  end
  local is_collective = "starts(value, 'hcom_') and contains(value, '__')"
  if #reading.rows(trace, "collectives") == 0 and #names:where(is_collective) > 0 then
    return "COMMUNICATION_OP"
  end
end

---Rows are stored in no order of time, so those that are lost may be of any time.
---@param trace lutra.Trace
---@return lutra.Table # `coverage`
function work.gaps(trace)
  local is_whole = reading.is_whole(trace, "tasks", "kernels", "collectives")
  local emptied = is_whole and emptied_table(trace)
  if emptied then
    reading.report_lack(trace, "table", emptied)
  end
  if emptied or not is_whole then
    return trace:between():with { "recorded = false", "cause = 'cut'" }
  end
  return lutra.builder({ "ts:instant", "dur:duration", "recorded:bool", "cause:text" }):finish()
end

return work
