local lutra = require "lutra"
local threads = require "lutra.models.kernel.threads"

local TIMES, SUMS = {}, { "threads = count()" }
for index, name in ipairs { "running", "runnable", "sleeping", "blocked" } do
  TIMES[index] = ("%s = sum(doing == '%s' and dur) or 0"):format(name, name)
  SUMS[index + 1] = ("%s = sum(%s)"):format(name, name)
end

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function every_thread(trace, options)
  local times = threads
    .narrowed(trace, trace.states, options)
    :group({ "tid", "state" }, { dur = "sum(dur)" })
    :map("state", "doing:text", threads.doing)
    :group("tid", TIMES)
  return threads
    .with_names(trace, times)
    :select("tid", "name", "pid", "running", "runnable", "sleeping", "blocked")
end

return lutra.command {
  summary = "Each thread's time: running, waiting for a CPU, asleep and blocked",
  description = "--where sees the columns of states, and the thread's name and pid.",
  needs = { "states" },
  reads = { "states", "threads", "wakeups" },
  common = { "from", "to", "where", "top" },
  run = function(trace, options)
    return every_thread(trace, options)
      :sort("-running", "tid")
      :with_note(threads.caveat(trace))
      :top(options.top)
  end,
  -- A tid means nothing in another trace, so threads go by their names.
  total = {
    part = every_thread,
    merge = function(parts, options)
      return parts:group("name", SUMS):sort("-running"):top(options.top)
    end,
  },
}
