-- Who woke a thread: the thread that had the CPU, or nobody if an interrupt was running on it.
local wakers = {}

---An interrupt ends before its CPU's next switch, so a missing exit misleads no further than that.
---@param switches lutra.Table
---@param interrupts lutra.Table
---@return lutra.Table # ts, cpu; and from then on its `holder`, and whether that is `interrupted`
local function cpu_holders(switches, interrupts)
  return switches
    :select("ts", "cpu", "next_tid")
    :concat(interrupts:select("ts", "cpu", "enters"))
    :by_time()
    :over("cpu", { holder = "last(next_tid)", slice = "count(next_tid)" })
    :pair({ by = { "cpu", "slice" }, open = "enters", close = "enters == false" })
    :select("ts", "cpu", "holder", "interrupted = enters or depth > 0")
end

---For wake-ups that say only on which CPU they happened.
---@param wakeups lutra.Table # with `waker_cpu`
---@param switches lutra.Table
---@param interrupts lutra.Table
---@return lutra.Table # with the `waker` and `in_interrupt` that the CPU's other events show
function wakers.from_cpus(wakeups, switches, interrupts)
  return wakeups
    :asof(cpu_holders(switches, interrupts), "waker_cpu = cpu", { ties = "capture" })
    :with { waker = "waker or holder", in_interrupt = "in_interrupt or interrupted" }
end

return wakers
