-- The kernel's events for memory, clocks and GPUs, as values of counters under Perfetto's names.
local memory = require "lutra.formats.common.memory"

-- By the kernel's number for each kind of page, and by the name that it prints since Linux 6.2.
local RSS_NAMES = {
  ["0"] = "mem.rss.file",
  ["1"] = "mem.rss.anon",
  ["2"] = "mem.swap",
  ["3"] = "mem.rss.shmem",
  MM_FILEPAGES = "mem.rss.file",
  MM_ANONPAGES = "mem.rss.anon",
  MM_SWAPENTS = "mem.swap",
  MM_SHMEMPAGES = "mem.rss.shmem",
}

---A thread may change another process's memory, which the event then names only by a hash, `mm`. That is the memory
---of the last thread that changed it as its own. If that very thread now calls it another's, it has exited or run
---`exec`, and the hash means nothing any more.
---@param events lutra.Table # in order of time
---@return lutra.Table # those whose owner is known, with a `tid` of that process
local function with_owners(events)
  return events
    :with("is_own = is_current ~= 0")
    :over("mm", { "owner = last(if is_own then tid end)", "claim = count(is_own)" })
    :over({ "mm", "claim" }, "is_forgotten = count(not is_own and tid == owner) > 0")
    :with("tid = if is_own then tid elseif mm and not is_forgotten then owner end")
    :where "tid > 0"
end

---@param size string|integer # text has a B after the number
---@return integer?
local function bytes_of(size)
  return math.tointeger(tostring(size):match "^(%-?%d+)B?$")
end

---@param member string|integer
---@return string
local function rss_name(member)
  return RSS_NAMES[tostring(member)] or "mem.unknown"
end

---Gives the rows with the id of whoever had that column's number at the time.
---@alias lutra.Identified fun(rows: lutra.Table, column: string): lutra.Table

---By group of events: from those, with their threads' ids, to values.
---@type table<string, fun(events: lutra.Table, identified: lutra.Identified): lutra.Table>
local values_of = {}

function values_of.rss(events, identified)
  return with_owners(identified(events, "tid"))
    :map("member", "name:text", rss_name)
    :map("size", "value:int", bytes_of)
    :where("value")
    :select("ts", "name", "value", "tid", "unit = 'bytes'")
end

function values_of.oom_score(events, identified)
  return identified(events:select("ts", "name = 'oom_score_adj'", "value", "tid = about"), "tid")
end

function values_of.clock_rate(events)
  return events
    :per("clock", function(clocks)
      return clocks:select "name = clock .. ' Frequency'"
    end)
    :select("ts", "name", "value")
end

function values_of.gpu_frequency(events)
  return events:select("ts", "name = 'gpufreq'", "value", "track = 'GPU ' .. gpu", "unit = 'kHz'")
end

function values_of.gpu_memory(events, identified)
  return identified(memory.of_gpus(events:select("ts", "gpu", "pid = about", "size")), "process")
end

local COLUMNS = { "ts", "name", "value", "process", "tid", "track", "unit" }
local GROUPS = { "rss", "oom_score", "clock_rate", "gpu_frequency", "gpu_memory" }

---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.Table # `counter_events`, as the model `system` takes it
return function(trace, kernel)
  local function identified(rows, column)
    return kernel:identified(trace, rows, column)
  end
  local all = kernel.events.clock_rate(trace):head(0):select "ts"
  for _, group in ipairs(GROUPS) do
    local events = kernel.events[group](trace)
    if #events > 0 then
      all = all:concat(values_of[group](events, identified))
    end
  end
  return all:ensure(table.unpack(COLUMNS)):select(COLUMNS):by_time()
end
