-- The summaries in ASCEND_PROFILER_OUTPUT, as tables.
local lutra = require "lutra"
local profile = require "lutra.formats.common.ascend.profile"

local summaries = {}

---@param trace lutra.Trace
---@param source lutra.Source
---@param count integer
local function report_damage(trace, source, count)
  trace:report {
    kind = "damaged_summary",
    message = "records of a summary that are cut or damaged",
    count = count,
    file = source.name,
  }
end

---Versions differ in their columns, so this reads those that the header has. The others are null.
---@param trace lutra.Trace
---@param source? lutra.Source
---@param columns lutra.SchemaEntry[]
---@return lutra.Table
---@return boolean # whether no record is damaged
local function read_csv(trace, source, columns)
  local text, present, names = (source or lutra.source_of("", "")):text(), { null = "N/A" }, {}
  for index, column in ipairs(columns) do
    names[index] = column[1]
    if source and lutra.csv({ { "cell", key = column.key } }):share(text) > 0 then
      table.insert(present, column)
    end
  end
  if #present == 0 then
    report_damage(trace, text, math.min(#text, 1))
    return lutra.builder(names):finish(), #text == 0
  end
  local rows, tally = text:match(lutra.csv(present), { quiet = true })
  local damaged = tally.rejected + #(tally.cut or {})
  report_damage(trace, text, damaged)
  return rows:drop("raw"):ensure(table.unpack(names)), damaged == 0
end

local KERNELS = {
  { "step", "int", key = "Step Id" },
  { "device", "int", key = "Device_id" },
  { "stream", "int", key = "Stream ID" },
  { "name", key = "Name" },
  { "category", key = "Type" },
  { "core", key = "Accelerator Core" },
  { "ts", "us", key = "Start Time(us)" },
  { "dur", "us", key = "Duration(us)" },
}

---@param trace lutra.Trace
---@param source? lutra.Source # kernel_details.csv
---@return lutra.Table # the columns of KERNELS
---@return boolean # whether no record is damaged
function summaries.kernels(trace, source)
  local rows, is_whole = read_csv(trace, source, KERNELS)
  return rows:with { "name = match(name, '%S.*')", "core = match(core, '%S+')" }, is_whole
end

local STEPS = {
  { "step", "int", key = "Step" },
  { "device", "int", key = "Device_id" },
  { "stage", "us", key = "Stage" },
  { "bubble", "us", key = "Bubble" },
  { "computing", "us", key = "Computing" },
  { "communication", "us", key = "Communication" },
}

---@type fun(trace: lutra.Trace): lutra.Table
summaries.steps = lutra.cached(function(trace)
  return read_csv(trace, profile.beside(trace, "step_trace_time.csv"), STEPS):with {
    "stage = duration(number(stage))",
    "bubble = duration(number(bubble))",
    "computing = duration(number(computing))",
    "communication = duration(number(communication))",
  }
end)

local MEMORY = {
  { "component", key = "Component" },
  { "ts", "us", key = "Timestamp(us)" },
  { "allocated", "float", key = "Total Allocated(MB)" },
  { "reserved", "float", key = "Total Reserved(MB)" },
  { "place", key = "Device Type" },
}

local ALLOCATIONS = { { "operator", key = "Name" }, { "ts", "us", key = "Allocation Time(us)" } }

---@type fun(trace: lutra.Trace): lutra.Table
local memory_records = lutra.cached(function(trace)
  local rows = read_csv(trace, profile.beside(trace, "memory_record.csv"), MEMORY)
  return rows:with "device = tonumber(match(place, '^NPU:(%d+)$'))"
end)

---The component that is PyTorch's allocator. The others overlap it.
summaries.ALLOCATOR = "PTA"

---@param trace lutra.Trace
---@return lutra.Table # ts, device, allocated, reserved, operator
function summaries.memory(trace)
  local allocations = read_csv(trace, profile.beside(trace, "operator_memory.csv"), ALLOCATIONS)
  return memory_records(trace)
    :where("component == $allocator and ts", { allocator = summaries.ALLOCATOR })
    :join(allocations:distinct "ts", "ts")
    :select(
      "ts",
      "device",
      "allocated = bytes(round((if abs(allocated) < 1e9 then allocated end) * 1048576))",
      "reserved = bytes(round((if abs(reserved) < 1e9 then reserved end) * 1048576))",
      "operator"
    )
end

---@param trace lutra.Trace
---@return integer? # the number of the rank's device, if a summary has it
function summaries.device(trace)
  return summaries.steps(trace):value "first(device)" or memory_records(trace):value "first(device)"
end

local OUTER = lutra.json { within = "no such member" }
local KINDS = lutra.json { keys = "kind" }
local COLLECTIVES = lutra.json {
  keys = "key",
  { "ts", "us", key = "Communication Time Info.Start Timestamp(us)" },
  { "dur", "ms", key = "Communication Time Info.Elapse Time(ms)" },
}

---@param step lutra.Source # the value of a step
---@return lutra.Table # ts, dur, key
---@return boolean # whether it is whole; otherwise these are the collectives before the last that it names
local function collectives_in(step)
  local whole = step:match(lutra.json {}, { quiet = true })
  local rows = whole
  if #whole == 0 then
    local text = step:bytes()
    local before = text:match '^(.*})%s*,%s*"hcom_' or text:match '^(.*})%s*,%s*"Total Op'
    rows = step:rewrite((before or "{{") .. "}}"):match(lutra.json {}, { quiet = true })
  end
  local found = rows:explode("raw", KINDS):explode("raw", COLLECTIVES):where "contains(key, '@')"
  return found:select("ts", "dur", "key"):drop "raw", #whole > 0
end

---The file has a member "stepN" for each step. In that are "collective" and "p2p", and in those each "NAME@GROUP".
---@param trace lutra.Trace
---@param source? lutra.Source # communication.json
---@return lutra.Table # ts, dur, name, group, step
---@return boolean # whether nothing is damaged
function summaries.collectives(trace, source)
  local rows = lutra.builder({ "ts:instant", "dur:duration", "key:text", "step:int" }):finish()
  local damaged = 0
  if source then
    local _, tally = source:text():match(OUTER, { quiet = true })
    for _, member in ipairs(tally.members) do
      local own, is_whole = collectives_in(member.value)
      if not is_whole or own:value "count(ts and dur)" < #own then
        damaged = damaged + 1
      end
      rows = rows:concat(own:with("step = tonumber(match($name, '%d+'))", { name = member.name }))
    end
    if damaged == 0 and (tally.unclosed or tally.rejected > 0) then
      damaged = 1
    end
    report_damage(trace, source, damaged)
  end
  rows = rows:with { "name = match(key, '^(.-)@')", "group = match(key, '@(.+)')" }
  return rows:drop "key", damaged == 0
end

return summaries
