-- The kernel's events in a CTF trace.
local new_kernel = require("lutra.formats.common.kernel").new
local read_typed = require "lutra.formats.lttng.typed"

local kernel ---@type lutra.Kernel

kernel = new_kernel {
  events = read_typed,
  -- Only the scheduler's events show that the kernel was traced on a CPU.
  times = function(trace)
    local switches, wakeups = kernel.events.switch(trace), kernel.events.wakeup(trace)
    return switches:select("ts", "cpu"):concat(wakeups:select("ts", "cpu"))
  end,
  capture = function(trace)
    if trace:is_binary() then
      return require("lutra.formats.lttng.folder").capture(trace)
    end
    return {}
  end,
}

return kernel
