-- The work of the GPUs, and their memory, as the model `devices` takes them.
local calls = require "lutra.formats.nsys.calls"
local database = require "lutra.formats.nsys.database"
local kinds = require "lutra.models.devices.kinds"
local lutra = require "lutra"
local nccl = require "lutra.formats.nsys.nccl"
local ranges = require "lutra.formats.nsys.ranges"
local threads = require "lutra.formats.nsys.threads"

local work = {}

-- By `copyKind`, in the words of PyTorch's profiler.
-- stylua: ignore
local COPIES = {
  "Memcpy HtoD", "Memcpy DtoH", "Memcpy HtoA", "Memcpy AtoH", "Memcpy AtoA", "Memcpy AtoD", "Memcpy DtoA",
  "Memcpy DtoD", "Memcpy HtoH", "Memcpy PtoP", "Memcpy unified HtoD", "Memcpy unified DtoH", "Memcpy unified DtoD",
}

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table
local function named_kernels(trace, rows)
  return rows:per("demangledName", function(ids)
    return database
      .names(trace, ids, "demangledName")
      :map("name", "is_communication:bool", kinds.is_communication)
      :select(
        "kind = if is_communication then 'communication' elseif name then 'compute' else 'other' end",
        "name = name or 'kernel'"
      )
  end)
end

-- Each table of work: its own columns, how its rows get a `name` and a `kind`, and a word in the calls that fill it.
local TABLES = {
  { name = "KERNEL", columns = { "demangledName" }, named = named_kernels, call = "LaunchKernel" },
  {
    name = "MEMCPY",
    columns = { "bytes", "copyKind" },
    named = function(_, rows)
      return rows:with(
        { "name = $names[copyKind] or 'Memcpy'", "kind = 'copy'" },
        { names = COPIES }
      )
    end,
    call = "Memcpy",
  },
  {
    name = "MEMSET",
    columns = { "bytes" },
    named = function(_, rows)
      return rows:with { "name = 'Memset'", "kind = 'copy'" }
    end,
    call = "Memset",
  },
  -- By default nsys records a CUDA graph as a whole, and not the kernels and copies in it.
  {
    name = "GRAPH_TRACE",
    columns = {},
    named = function(_, rows)
      return rows:with { "name = 'CUDA graph'", "kind = 'other'" }
    end,
  },
}

local PREFIX = "CUPTI_ACTIVITY_KIND_"

---An export has only the tables that have rows, so a missing one is lost only if some call asked for such work.
---@param trace lutra.Trace
---@param entry { name: string, call?: string }
---@return boolean
local function was_asked_for(trace, entry)
  if not entry.call or database.of(trace):columns(PREFIX .. "GRAPH_TRACE") then
    return false
  end
  local ids = database.strings(trace):where("starts(value, 'cu') and contains(value, $call)", entry)
  local count = 0
  if #ids > 0 then
    count = #calls.of_cuda(trace):semi_join(ids, "nameId = id")
  end
  trace:report {
    kind = "missing_work",
    message = ("calls whose work is unknown, because there is no table %s"):format(
      PREFIX .. entry.name
    ),
    count = count,
  }
  return count > 0
end

---Each process numbers the GPUs that it can see from 0. Those numbers serve, unless the processes disagree.
---@param trace lutra.Trace
---@return lutra.Table # os_pid, deviceId, and the machine's number as `gpuId`; no rows if none is needed
local function renumbered(trace)
  local visible = database
    .of(trace)
    :table("TARGET_INFO_CUDA_DEVICE", { { "pid", "int" }, { "cudaId", "int" }, { "gpuId", "int" } })
    :select("os_pid = pid", "deviceId = cudaId", "gpuId")
    :distinct { "os_pid", "deviceId" }
  local pairings = #visible:distinct { "deviceId", "gpuId" }
  if pairings == #visible:distinct "deviceId" and pairings == #visible:distinct "gpuId" then
    return visible:head(0)
  end
  return visible
end

---@param trace lutra.Trace
---@param rows lutra.Table # with `globalPid` and `deviceId`
---@return lutra.Table # with `pid` and `device`
local function with_devices(trace, rows)
  return rows:per({ "globalPid", "deviceId" }, function(used)
    return used
      :with("os_pid = globalPid >> 24 & 0xffffff")
      :join(renumbered(trace), { "os_pid", "deviceId" })
      :select("pid = " .. database.pid_in "globalPid", "device = gpuId or deviceId or 0")
  end)
end

---@type fun(trace: lutra.Trace): { rows: lutra.Table, lack?: string }
local read = lutra.cached(function(trace)
  local all, lack = nil, nil
  for _, entry in ipairs(TABLES) do
    local columns =
      { "deviceId", "streamId", "correlationId", "globalPid", table.unpack(entry.columns) }
    local rows, outcome = database.spans(trace, PREFIX .. entry.name, columns)
    if outcome.is_partial then
      lack = "cut"
    elseif #rows == 0 and was_asked_for(trace, entry) then
      lack = "missing"
    end
    rows = entry.named(trace, rows):ensure "bytes"
    if not all then
      all = rows
    elseif #rows > 0 then
      all = all:concat(rows)
    end
  end
  return { rows = with_devices(trace, all), lack = lack }
end)

---@type fun(trace: lutra.Trace): lutra.Table # pid, device, streamId: each stream that has work
local streams = lutra.cached(function(trace)
  return read(trace).rows:group { "pid", "device", "streamId" }
end)

---Processes that share a GPU may give their streams the same numbers.
---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # with `stream`
local function with_streams(trace, rows)
  if #streams(trace):distinct { "device", "streamId" } == #streams(trace) then
    return rows:with "stream = streamId"
  end
  return rows:per({ "pid", "streamId" }, function(used)
    return used:select "stream = streamId .. ' of process ' .. (tostring(pid) or '?')"
  end)
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # with `collective`, `group`, `group_size` and `bytes`
local function with_collectives(trace, rows)
  local found
  local function for_rows(some)
    found = found or nccl.of_work(trace, rows)
    return found:pick(some, "number")
  end
  return rows
    :with("number = row()")
    :defer("collective", for_rows)
    :defer("group", for_rows)
    :defer("group_size:int", for_rows)
    :defer("bytes:bytes", function(some)
      return for_rows(some):beside(some:select "bytes"):select "bytes = message or bytes"
    end)
end

-- stylua: ignore
local COLUMNS = {
  "ts", "dur", "name", "kind", "device", "stream", "pid", "launch_ts", "launch_dur", "launch_track", "collective",
  "group", "group_size", "bytes",
}

---@type fun(trace: lutra.Trace): lutra.Table
work.table = lutra.cached(function(trace)
  local rows = calls.joined_to(trace, with_streams(trace, read(trace).rows))
  return with_collectives(trace, threads.with_ids(trace, rows, "launch_track")):select(COLUMNS)
end)

---A process's steps hold only its own work, unless no process with work marks any. Work whose launch is lost would be
---put in the wrong step, so then there are none.
---@param trace lutra.Trace
---@return lutra.Table # ts, dur, step; and perhaps `device` and `pid`
function work.steps(trace)
  local steps = ranges.steps(trace)
  if calls.are_partial(trace) then
    return steps:head(0)
  end
  local own = steps:join(streams(trace):group { "pid", "device" }, "pid"):where "device"
  if #own == 0 then
    return steps:drop "pid"
  end
  return own
end

---Rows are not stored in order of time, so a table that is cut may lack work at any time.
---@param trace lutra.Trace
---@return lutra.Table # `coverage`, as the model `devices` takes it
function work.gaps(trace)
  local found = read(trace)
  if not found.lack then
    return lutra.builder({ "ts:instant", "dur:duration", "recorded:bool" }):finish()
  end
  return found.rows
    :group({}, { "start = min(ts)", "dur = max(ts + dur) - start" })
    :select({ "ts = start", "dur", "recorded = false", "cause = $cause" }, { cause = found.lack })
    :where "ts"
end

-- The values of `memKind` for memory of the host.
local PAGEABLE, PINNED = 0, 1

---Memory that was allocated before the recording is not counted, and neither is its release.
---@param trace lutra.Trace
---@return lutra.Table # ts, device, allocated, track
function work.memory(trace)
  local rows, outcome = database.read(trace, "CUDA_GPU_MEMORY_USAGE_EVENTS", {
    { "ts", "ns", key = "start", required = true },
    { "bytes", "bytes", required = true },
    { "is_release", "bool", key = "memoryOperationType", required = true },
    { "memKind", "int" },
    { "address", "int" },
    { "deviceId", "int" },
    { "globalPid", "int" },
    { "correlationId", "int" },
  })
  if #rows == 0 or outcome.is_partial then
    return lutra.builder({ "ts:instant", "device:int" }):finish()
  end
  rows =
    with_devices(trace, rows:where("not (memKind in $of_host)", { of_host = { PAGEABLE, PINNED } }))
      :where("bytes >= 0 and bytes < 1 << 44")
      :sort("ts")
      :over(
        { "pid", "address" },
        "counts = not is_release or not address or prev(is_release) == false"
      )
      :where("counts")
      :over("device", "allocated = sum(if is_release then -bytes else bytes end)")
  return threads
    .with_ids(trace, calls.joined_to(trace, rows), "track")
    :select("ts", "device", "allocated", "track")
end

return work
