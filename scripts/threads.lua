local lutra = require "lutra"
local scheduler = require "lutra.formats.common.scheduler"

local TIMES = {
  "running = sum(doing == 'running' and dur) or 0",
  "runnable = sum(doing == 'runnable' and dur) or 0",
  "sleeping = sum(doing == 'sleeping' and dur) or 0",
  "blocked = sum(doing == 'blocked' and dur) or 0",
}

return lutra.command {
  summary = "Each thread's time: running, waiting for a CPU, asleep and blocked",
  description = "--where sees the columns of states, and the thread's name and pid.",
  common = { "from", "to", "where", "top" },
  run = function(trace, options)
    local times = scheduler
      .narrowed(trace, trace:need "states", options)
      :group({ "tid", "state" }, { dur = "sum(dur)" })
      :map("state", "doing:text", scheduler.doing)
      :group("tid", TIMES)
    local rows = scheduler.with_names(trace, times:sort("-running", "tid"):head(options.top))
    return rows:select("tid", "name", "pid", "running", "runnable", "sleeping", "blocked")
  end,
}
