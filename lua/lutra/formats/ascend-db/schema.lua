-- What is read from each table of the database. Any table may be absent, but one is missed if the table that it
-- comes `with` is there. A column is missed unless it is `late`, which means that only some versions have it.
local START = { "ts", "ns", key = "startNs", required = true }
local STOP = { "stop", "ns", key = "endNs", required = true }
local DEVICE = { "device", "int", key = "deviceId" }
local CONNECTION = { "connection", "int", key = "connectionId" }
local TASK = { "task", "int", key = "globalTaskId", required = true }
local THREAD = { "thread", "int", key = "globalTid", required = true }
local NAME = { "name", "int" }
local TYPE = { "type", "int", required = true }
local LINK = { "link", "int", key = "connectionId" }

---@class lutra.AscendScan
---@field from string
---@field columns lutra.SqliteSpec
---@field with? string[]
---@field late? string[]

-- stylua: ignore
---@type table<string, lutra.AscendScan>
return {
  strings = { from = "STRING_IDS", with = { "TASK", "PYTORCH_API", "CANN_API" },
    columns = { { "id", "int", required = true }, { "value", required = true } } },
  metadata = { from = "META_DATA", columns = { "name", { "value", "text" } } },
  ranks = { from = "RANK_DEVICE_MAP", late = { "device" }, columns = { { "rank", "int", key = "rankId" }, DEVICE } },
  npus = { from = "NPU_INFO", columns = { { "device", "int", key = "id" }, "name" } },

  tasks = { from = "TASK", with = { "COMPUTE_TASK_INFO", "COMMUNICATION_OP" },
    columns = { START, STOP, DEVICE, CONNECTION, TASK, { "stream", "int", key = "streamId" },
                { "type", "int", key = "taskType" } } },
  kernels = { from = "COMPUTE_TASK_INFO", with = { "TASK" },
    columns = { TASK, NAME, { "op_type", "int", key = "opType" } } },
  collectives = { from = "COMMUNICATION_OP", with = { "COMMUNICATION_TASK_INFO" }, late = { "device", "group_size" },
    columns = { START, STOP, DEVICE, CONNECTION, { "name", "int", key = "opName" },
                { "group", "int", key = "groupName" }, { "group_size", "int", key = "rankSize" },
                { "count", "int" }, { "data_type", "int", key = "dataType" } } },
  -- The tasks that collectives are made of.
  transfers = { from = "COMMUNICATION_TASK_INFO",
    columns = { TASK, { "group", "int", key = "groupName" }, { "peer", "int", key = "dstRank" } } },
  data_types = { from = "ENUM_HCCL_DATA_TYPE", with = { "COMMUNICATION_OP" },
    columns = { { "id", "int" }, { "value", key = "name" } } },

  calls = { from = "CANN_API", with = { "COMMUNICATION_TASK_INFO" },
    columns = { START, STOP, THREAD, CONNECTION, NAME } },
  ranges = { from = "MSTX_EVENTS", late = { "stop", "end_thread" },
    columns = { START, { "stop", "ns", key = "endNs" }, THREAD, { "name", "int", key = "message" },
                { "end_thread", "int", key = "endGlobalTid" } } },
  host = { from = "PYTORCH_API", with = { "CONNECTION_IDS", "STEP_TIME" }, late = { "shapes", "types" },
    columns = { START, STOP, THREAD, TYPE, NAME, { "shapes", "int", key = "inputShapes" },
                { "types", "int", key = "inputDtypes" } } },
  -- The operators that `links` ties to work, or to one another.
  linked = { from = "PYTORCH_API", with = { "CONNECTION_IDS" },
    columns = { START, THREAD, TYPE, LINK, where = "link is not null and type = 50001" } },
  links = { from = "CONNECTION_IDS", with = { "PYTORCH_API" },
    columns = { { "link", "int", key = "id" }, CONNECTION } },
  steps = { from = "STEP_TIME", columns = { START, STOP, { "step", "int", key = "id", required = true } } },

  memory = { from = "MEMORY_RECORD", with = { "OP_MEMORY" },
    columns = { { "ts", "ns", key = "timestamp", required = true }, DEVICE, { "component", "int", required = true },
                { "allocated", "bytes", key = "totalAllocated" }, { "reserved", "bytes", key = "totalReserved" } } },
  allocations = { from = "OP_MEMORY", columns = { { "ts", "ns", key = "allocationTime" }, NAME } },
}
