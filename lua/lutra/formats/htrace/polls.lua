-- What the memory-plugin and the process-plugin read from /proc, every so often.
local clocks = require "lutra.formats.htrace.clocks"
local lutra = require "lutra"
local memory = require "lutra.formats.common.memory"
local messages = require "lutra.formats.htrace.messages"

local polls = {}

local PROCESS = lutra.protobuf { { "pid", "int", "1.1" }, { "name", "bytes", "1.2" } }
local OF_SYSTEM = lutra.protobuf { { "key", "int", "2.1" }, { "size", "int", "2.2" } }

-- The numbers of a process's fields, by the names that formats/common/memory takes.
local NUMBERS = {
  virtual = 3,
  rss = 4,
  anon = 5,
  file = 6,
  shmem = 7,
  swap = 8,
  locked = 9,
  peak = 10,
  oom_score = 11,
}

local fields, ZEROS = { { "pid", "int", "1.1" } }, {}
for name, number in pairs(NUMBERS) do
  table.insert(fields, { name, "int", "1." .. number })
  ZEROS[name] = name .. " or 0"
end
local OF_PROCESS = lutra.protobuf(fields)

---The messages of both plugins: ts, content, data.
---@type fun(trace: lutra.Trace): lutra.Table
polls.all = lutra.cached(function(trace)
  local rows = messages.of(trace, "memory"):concat(messages.of(trace, "processes"))
  return clocks
    .converted(trace, clocks.of_messages(rows), "polls")
    :select("ts", "content", "data")
    :by_time()
end)

---@param trace lutra.Trace
---@return lutra.Table # ts, pid, name; the latest last
function polls.processes(trace)
  return messages
    .items(trace, polls.all(trace), "data", PROCESS)
    :where("pid > 0")
    :select("ts", "pid", "name = if name ~= '' then name end")
end

---The recorder leaves out zeros. But if a poll has no process's RSS, it was not asked for their sizes.
---@param trace lutra.Trace
---@return lutra.Table # `polled_counters`
function polls.counters(trace)
  local rows = polls.all(trace):where "content == 'memory'"
  local of_processes = messages
    .items(trace, rows, "data", OF_PROCESS)
    :over("ts", "has_sizes = whole(count(rss)) > 0")
    :where("has_sizes and pid > 0")
    :with(ZEROS)
  local of_system = messages.items(trace, rows, "data", OF_SYSTEM):with "size = size or 0"
  return memory
    .of_processes(of_processes)
    :concat(memory.of_system(of_system, memory.HTRACE_MEMINFO))
end

return polls
