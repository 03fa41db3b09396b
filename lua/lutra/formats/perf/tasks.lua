-- What a recording says of threads and processes, beside its samples.
local fields = require "lutra.formats.perf.fields"
local ids = require "lutra.models.common.ids"
local lutra = require "lutra"
local records = require "lutra.formats.perf.records"

local tasks = {}

local COMM = lutra.record {
  { "is_exec", "u16", at = 4, bit = 13 },
  { "pid", "i32", at = 8 },
  { "tid", "i32", at = 12 },
  { "name", "string", at = 16 },
}
local FORK = lutra.record {
  { "is_listed", "u16", at = 4, bit = 13 },
  { "pid", "i32", at = 8 },
  { "parent_pid", "i32", at = 12 },
  { "tid", "i32", at = 16 },
  { "parent_tid", "i32", at = 20 },
}

---ts, pid, tid, name, is_exec
---@type lutra.TableOf
tasks.renames = lutra.cached(function(trace)
  return fields.others(trace, "comm"):select("ts"):match("raw", COMM):with "is_exec = is_exec == 1"
end)

---@type lutra.TableOf
local forks_and_exits = lutra.cached(function(trace)
  return fields
    .others(trace, "fork", "exit")
    :select({ "ts", "is_exit = type == $exit" }, records.TYPES)
    :match("raw", FORK)
    :with "is_listed = is_listed == 1"
end)

---@param trace lutra.Trace
---@return lutra.Table # ts, pid, tid, parent_pid, parent_tid; it `is_listed` if it was there before the recording
function tasks.forks(trace)
  return forks_and_exits(trace):where "not is_exit"
end

---@param trace lutra.Trace
---@return lutra.Table # from `ts` on, the recorded `os_tid` stands for `tid`, because it was created again
function tasks.reused(trace)
  local later = forks_and_exits(trace)
    :over("tid", "is_new = not is_exit and prev(is_exit)")
    :where("is_new and tid > 0")
    :select("ts", "os_tid = tid")
    :drop "raw"
  return ids.with_fresh(later, "tid", later:select "id = os_tid")
end

---A new thread has the name that its parent has at that time.
---@type lutra.TableOf
tasks.named = lutra.cached(function(trace)
  local steps = tasks.renames(trace):concat(tasks.forks(trace)):where("tid > 0"):by_time()
  local rows, names = lutra.builder { "ts:instant", "tid:int", "pid:int", "name:text" }, {}
  for _, ts, tid, pid, name, parent in steps:rows("ts", "tid", "pid", "name", "parent_tid") do
    names[tid] = name or names[parent]
    rows:add(ts, tid, pid, names[tid])
  end
  return rows:finish()
end)

return tasks
