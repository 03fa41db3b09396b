-- Writes the folders that torch_npu's profiler leaves, for a job of two ranks on the devices 4 and 5.
-- A step takes 1000 us. In microseconds from its start:
--   10 to 60     the module Linear_0, in which aten::mm (20 to 50) asks for MatMul, which runs from 100 to 300
--   70 to 90     on another thread, MmBackward0 asks for MatMulGrad, which runs from 320 to 500, or 700 on rank 1
--   92 to 98     there too, HcclAllreduce asks for an all-reduce of 1024 floats, which starts then and ends at 800
local databases = require "spec.support.databases"
local host = require "spec.support.host"

local ranks = {}

ranks.START = 1767189312000000000
-- The hash of "group_name_0".
ranks.GROUP = "5862276093215481612"

local SCHEMA = [[
pragma page_size = 512;
begin;
create table STRING_IDS (id integer primary key, value text);
create table RANK_DEVICE_MAP (rankId integer, deviceId integer);
create table ENUM_HCCL_DATA_TYPE (id integer primary key, name text);
create table TASK (startNs integer, endNs integer, deviceId integer, connectionId integer, globalTaskId integer,
  taskType integer, streamId integer);
create table COMPUTE_TASK_INFO (name integer, globalTaskId integer primary key, opType integer);
create table COMMUNICATION_OP (opName integer, startNs integer, endNs integer, connectionId integer,
  groupName integer, dataType integer, count numeric);
create table COMMUNICATION_TASK_INFO (globalTaskId integer, groupName integer, dstRank integer);
create table CANN_API (startNs integer, endNs integer, globalTid integer, connectionId integer, name integer);
create table PYTORCH_API (startNs text, endNs text, globalTid integer, connectionId integer, name integer,
  inputDtypes integer, inputShapes integer, type integer);
create table CONNECTION_IDS (id integer, connectionId integer);
create table STEP_TIME (id integer, startNs integer, endNs integer);
create table MSTX_EVENTS (startNs integer, endNs integer, message integer, globalTid integer, endGlobalTid integer);
create table MEMORY_RECORD (component integer, timestamp integer, totalAllocated integer, totalReserved integer,
  deviceId integer);
create table OP_MEMORY (name integer, allocationTime integer);
insert into ENUM_HCCL_DATA_TYPE values (4, 'FP32');
]]

local function collective(step)
  return ("hcom_allReduce__%s_%d_1"):format(ranks.GROUP:sub(-3), step)
end

local function sql_of(rank, options)
  local disguise, lines, ids, count = options.disguise or {}, { SCHEMA }, {}, 0
  local function add(name, ...)
    table.insert(lines, ("insert into %s values (%s);"):format(name, table.concat({ ... }, ", ")))
  end
  local function text(value)
    if not ids[value] then
      count = count + 1
      ids[value] = count
      add("STRING_IDS", count, "'" .. value .. "'")
    end
    return ids[value]
  end
  local function thread(offset)
    local pid = 4100 + 10 * rank
    local id = disguise.id or math.tointeger
    return id(pid) << 32 | id(pid + offset)
  end
  local main, backward, queue, device, N = thread(0), thread(1), thread(2), 4 + rank, "null"
  add("RANK_DEVICE_MAP", rank, device)
  for step = 1, options.steps or 2 do
    local function at(us)
      return ranks.START + (disguise.shift or 0) + 1000 * (1000 * (step - 1) + us)
    end
    local id, computed, group = 10 * step, 500 + 200 * rank, text "group_name_0"
    add("STEP_TIME", step, at(0), at(1000))
    add("PYTORCH_API", at(0), at(1000), main, N, text("ProfilerStep#" .. step), N, N, 50001)
    add("MSTX_EVENTS", at(5), at(65), text "forward", main, main)
    add("MSTX_EVENTS", at(900), at(900), text "logged", main, main)
    add("PYTORCH_API", at(10), at(60), main, N, text "nn.Module: Linear_0", N, N, 50003)
    add(
      "PYTORCH_API",
      at(20),
      at(50),
      main,
      id,
      text "aten::mm",
      text "8,4;4,2",
      text "float;float",
      50001
    )
    add("PYTORCH_API", at(70), at(90), backward, id + 1, text "MmBackward0", N, N, 50001)
    add("PYTORCH_API", at(92), at(98), backward, id + 2, text "HcclAllreduce", N, N, 50001)
    for index, launch in ipairs { 55, 91, 99 } do
      add("CONNECTION_IDS", id + index - 1, id + index + 2)
      add("CANN_API", at(launch), at(launch + 1), queue, id + index + 2, text "launch")
    end
    add("CONNECTION_IDS", id, id + 9)
    add("CONNECTION_IDS", id + 1, id + 9)
    add("TASK", at(100), at(300), device, id + 3, id, text "KERNEL_AICORE", 2)
    add("COMPUTE_TASK_INFO", text "MatMul", id, text "MatMulV2")
    add("TASK", at(320), at(computed), device, id + 4, id + 1, text "KERNEL_AICORE", 2)
    add("COMPUTE_TASK_INFO", text "MatMulGrad", id + 1, text "MatMulV2")
    add("TASK", at(computed), at(800), device, id + 6, id + 2, text "EVENT_WAIT", 2)
    add("COMMUNICATION_OP", text(collective(step)), at(computed), at(800), id + 5, group, 4, 1024)
    for index, peer in ipairs { rank, 1 - rank, 4294967295 } do
      add(
        "TASK",
        at(700 + 20 * index),
        at(710 + 20 * index),
        device,
        id + 5,
        id + 2 + index,
        text "SDMA",
        4
      )
      add("COMMUNICATION_TASK_INFO", id + 2 + index, group, peer)
    end
    add("MEMORY_RECORD", text "PTA", at(25), step << 20, 8 << 20, device)
    add("MEMORY_RECORD", text "PTA+GE", at(25), 16 << 20, 32 << 20, device)
    add("OP_MEMORY", text "aten::empty", at(25))
  end
  return table.concat(lines, "\n") .. "\ncommit;\n"
end

local function info(folder, rank)
  host.write(
    ("%s/profiler_info_%d.json"):format(folder, rank),
    ('{"rank_id": "%d"}\n'):format(rank)
  )
  host.write(folder .. "/ASCEND_PROFILER_OUTPUT/op_statistic.csv", "OP Type,Count\n")
  return folder .. "/ASCEND_PROFILER_OUTPUT/"
end

-- Each of these adds to a rank's folder, and gives that.
function ranks.database(folder, rank, options)
  local path = ("%sascend_pytorch_profiler_%d.db"):format(info(folder, rank), rank)
  databases.made(sql_of(rank, options or {}), path)
  return folder
end

local function us(step, offset)
  return ("%d.000"):format(ranks.START // 1000 + 1000 * (step - 1) + offset)
end

local TIMES = '"step%d": {"p2p": {}, "collective": {"%s@%s": {"Communication Time Info": '
  .. '{"Start Timestamp(us)": %s, "Elapse Time(ms)": %s}}, "Total Op Info": {}}}'

function ranks.collectives(folder, rank, count)
  local output, steps = info(folder, rank), {}
  local totals = "Device_id,Step,Computing,Communication,Stage,Bubble\n"
  for step = 1, count or 2 do
    local start = us(step, 500 + 200 * rank)
    steps[step] =
      TIMES:format(step, collective(step), ranks.GROUP, start, ({ "0.3", "0.1" })[rank + 1])
    totals = totals
      .. ("%d,%d,%d,%d,700.0,0\n"):format(4 + rank, step, 380 + 200 * rank, 300 - 200 * rank)
  end
  host.write(output .. "communication.json", "{" .. table.concat(steps, ",\n ") .. "}\n")
  host.write(output .. "step_trace_time.csv", totals)
  host.write(
    folder .. "/profiler_metadata.json",
    '{"distributed_args": {"world_size": 2}, "parallel_group_info": {"group_name_0": {"global_ranks": [0, 1]}}}\n'
  )
  return folder
end

function ranks.kernels(folder, rank, count)
  local lines = { "Step Id,Stream ID,Name,Type,Accelerator Core,Start Time(us),Duration(us)\n" }
  local function add(step, what, start, stop)
    table.insert(lines, ("%d,%s,%s\t,%d.0\n"):format(step, what, us(step, start), stop - start))
  end
  for step = 1, count or 2 do
    add(step, "2,MatMul,MatMulV2,AI_CORE", 100, 300)
    add(step, "2,MatMulGrad,MatMulV2,AI_CORE", 320, 500 + 200 * rank)
    add(step, "N/A," .. collective(step) .. ",N/A,HCCL", 500 + 200 * rank, 800)
  end
  host.write(info(folder, rank) .. "kernel_details.csv", table.concat(lines))
  return folder
end

local TIMELINE = [[
[{"ph": "M", "name": "process_name", "pid": 3, "tid": 0, "args": {"name": "Ascend Hardware"}},
 {"ph": "M", "name": "process_name", "pid": 4, "tid": 0, "args": {"name": "HCCL"}},
 {"ph": "M", "name": "thread_name", "pid": 4, "tid": 0, "args": {"name": "Group 0 Communication"}},
 {"ph": "X", "name": "MatMul", "pid": 3, "tid": 2, "ts": "%s", "dur": 200, "args": {"Task Type": "AI_CORE"}},
 {"ph": "X", "name": "%s", "pid": 4, "tid": 0, "ts": "%s", "dur": %d, "args": {"data_type": "FP32", "count": 1024}}]
]]

-- The text of a timeline that has one step's MatMul and all-reduce.
function ranks.timeline_of(rank, step)
  return TIMELINE:format(
    us(step, 100),
    collective(step),
    us(step, 500 + 200 * rank),
    300 - 200 * rank
  )
end

function ranks.timeline(folder, rank)
  host.write(info(folder, rank) .. "trace_view.json", ranks.timeline_of(rank, 1))
  return folder
end

return ranks
