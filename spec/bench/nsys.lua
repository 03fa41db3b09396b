-- Writes a made-up export of Nsight Systems: two processes that train on a GPU each, and number their calls alike.
local lutra = require "lutra"

local nsys = {}

local BYTES_PER_LAUNCH = 165 -- as measured
local PER_STEP, PER_COLLECTIVE = 200, 50

-- A launch comes every 40 us, and each step starts with a wait for its data.
local LAUNCHES = [[
  with recursive up (i) as (select 0 union all select i + 1 from up where i + 1 < $count)
  select i / 2 as n, i % 2 as gpu, (1 << 48) + ((4100 + i % 2) << 24) as pid,
    (1 << 48) + ((4100 + i % 2) << 24) + 4100 + i % 2 as tid,
    1000000 + i / 2 * 40000 + i / 2 / $per_step * 300000 as t,
    case when (i / 2 + 1) % $per_collective = 0 then 0 else 1 + i / 2 * 7 % 60 end as kernel
  from up]]

local QUERIES = {
  CUPTI_ACTIVITY_KIND_KERNEL = [[
    select t + 12000 as start, t + 14000 + n * 7919 % 36000 as "end", gpu as deviceId, 1 as contextId,
      null as greenContextId, 7 as streamId, n + 1 as correlationId, pid as globalPid, 10 + kernel as demangledName,
      10 + kernel as shortName, 1 as launchType, 32 as registersPerThread, 500 as gridX, 4 as gridY, 1 as gridZ,
      256 as blockX, 1 as blockY, 1 as blockZ, 250871808 as localMemoryTotal, n as gridId from launches]],
  CUPTI_ACTIVITY_KIND_RUNTIME = [[
    select t + 4000 as start, t + 9000 as "end", 0 as eventClass, tid as globalTid, n + 1 as correlationId,
      1 as nameId, 0 as returnValue from launches]],
  NVTX_EVENTS = [[
    select t as start, t + 20000 as "end", 59 as eventType, 'aten::op' || (kernel % 10) || ', op_id = ' || n as text,
      tid as globalTid, null as textId from launches
    union all select t - 290000, t + $per_step * 40000, 59, 'ProfilerStep#' || (n / $per_step), tid, null
      from launches where n % $per_step = 0
    union all select t - 100, t + 390000, 59, 'nn.Module: Block_' || (n / 10 % 20), tid, null
      from launches where n % 10 = 0]],
  StringIds = [[
    select 1 as id, 'cudaLaunchKernel_v7000' as value union all select 10, 'ncclDevKernel_AllReduce_Sum_f32_RING_LL'
    union all select distinct 10 + kernel, 'void tile<' || kernel || '>(float *)' from launches where kernel > 0]],
}

-- Gives the number of kernels.
function nsys.generate(path, bytes)
  local values =
    { count = bytes // BYTES_PER_LAUNCH, per_step = PER_STEP, per_collective = PER_COLLECTIVE }
  values.launches = lutra.sql(LAUNCHES, values)
  local tables = {}
  for name, query in pairs(QUERIES) do
    tables[name] = lutra.sql(query, values)
  end
  lutra.save(path, function(file)
    lutra.write_sqlite(file, tables)
  end)
  return values.count
end

-- It only reads the kernels, their launches and their names, and joins them.
nsys.PANDAS = [[
import sqlite3, pandas
db = sqlite3.connect("file:in?immutable=1", uri=True)
def read(columns, table): return pandas.read_sql(f"select {columns} from {table}", db)
work = read("start, end, deviceId, streamId, correlationId, globalPid >> 24 as pid, demangledName as id",
            "CUPTI_ACTIVITY_KIND_KERNEL")
calls = read("start, end, correlationId, globalTid, globalTid >> 24 as pid", "CUPTI_ACTIVITY_KIND_RUNTIME")
print(len(work.merge(calls, "left", ["pid", "correlationId"]).merge(read("id, value", "StringIds"), "left", "id")))
]]

return nsys
