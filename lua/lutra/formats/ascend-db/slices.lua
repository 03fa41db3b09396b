-- The host's and the devices' spans, as slices. A device is a process, such as "NPU 0", and its streams are tracks.
local host = require "lutra.formats.ascend-db.host"
local reading = require "lutra.formats.ascend-db.reading"
local work = require "lutra.formats.ascend-db.work"

local slices = {}

-- The database names no thread.
local THREAD_NAME = "if tid == pid then 'main thread' else 'thread' end"

---@param rows lutra.Table # with `pid` and `track`
---@return lutra.Table # with the columns that say whose they are
local function on_threads(rows)
  return rows:rename({ tid = "track" }):per({ "pid", "tid" }, function(threads)
    return threads:select(
      "process = tostring(pid)",
      "track = tostring(tid)",
      "process_name = 'process ' .. pid",
      "thread = " .. THREAD_NAME
    )
  end)
end

---@param rows lutra.Table # with `device`
---@param key string # the column that tells their tracks apart
---@return lutra.Table
local function on_devices(rows, key)
  return rows:per({ "device", key }, function(tracks)
    return tracks:select(
      "process = 'NPU ' .. device",
      ("track = '%s ' .. (tostring(%s) or '?')"):format(key, key),
      "process_name = process",
      "thread = track"
    )
  end)
end

---The roles are those of Chrome's JSON, so that one condition serves both.
---@param trace lutra.Trace
---@return lutra.Table
local function host_spans(trace)
  local role =
    "if role == 'call' then 'launch' elseif starts(name, 'ProfilerStep#') then 'step' else role end"
  return on_threads(host.spans(trace)):with { role = role }
end

---A task that is no kernel is named by its type. The parts of a collective repeat its time.
---@param trace lutra.Trace
---@return lutra.Table
local function tasks_of(trace)
  local parts = reading.rows(trace, "transfers"):group("task", "is_part = true")
  local rows = work.tasks(trace):join(parts, "task"):with {
    "name = name or type",
    "category = op_type or type",
    "role = if is_kernel then 'compute' elseif is_part then 'derived' else 'task' end",
  }
  return on_devices(reading.with_texts(trace, reading.named(trace, rows), "category"), "stream")
end

local COLUMNS = {
  "ts",
  "dur",
  "name",
  "category",
  "process",
  "track",
  "tid",
  "role",
  "shape",
  "thread",
  "process_name",
}

---@param trace lutra.Trace
---@return lutra.Table
function slices.all(trace)
  local collectives =
    work.collectives(trace):with { "category = collective", "role = 'communication'" }
  local function shown(rows)
    return rows:ensure("tid", "shape"):select(COLUMNS)
  end
  return shown(host_spans(trace))
    :concat(shown(tasks_of(trace)), shown(on_devices(collectives, "group")))
    :sort "ts"
end

---@param trace lutra.Trace
---@return lutra.Table
function slices.marks(trace)
  local marks =
    host
      .ranges(trace)
      :where("not dur")
      :select("ts", "kind = 'instant'", "name", "pid = " .. host.PID, "track = " .. host.TID)
  return on_threads(marks):drop "pid"
end

---@param trace lutra.Trace
---@return lutra.Table
function slices.threads(trace)
  return host
    .spans(trace)
    :select("tid = track", "pid")
    :distinct("tid")
    :with { "name = " .. THREAD_NAME, "os_tid = tid" }
end

return slices
