-- The name under which release 0.1 had the kernel's model. It stays for scripts that require it, and
-- for whole copies of that release's formats. New code uses `lutra.models.kernel.threads`.
local states = require "lutra.models.kernel.states"
local stays = require "lutra.models.kernel.stays"
local threads = require "lutra.models.kernel.threads"

return {
  doing = threads.doing,
  with_names = threads.with_names,
  narrowed = threads.narrowed,
  wakeup_waits = threads.wakeup_waits,

  names = threads.names,
  sched = stays.sched,
  with_named_states = stays.with_named_states,
  with_slices = function(trace, switches)
    return stays.with_ends(trace, switches:with("cpu_losses = epoch"):by_time())
  end,
  states = function(switches, wakeups)
    return states.of(switches:with "losses = era", wakeups:with "losses = era")
  end,
}
