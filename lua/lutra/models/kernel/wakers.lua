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

---A format says who ran, as `waker` and `in_interrupt`; or else only where, as `waker_cpu`.
---@param wakeups lutra.Table
---@param switches lutra.Table
---@param interrupts lutra.Table
---@return lutra.Table # the wake-ups, each with its `waker` and `event`
function wakers.resolved(wakeups, switches, interrupts)
  local rows = wakeups
  if rows:value "count(waker_cpu)" > 0 then
    rows = rows
      :asof(cpu_holders(switches, interrupts), "waker_cpu = cpu", { ties = "capture" })
      :with { waker = "waker or holder", in_interrupt = "in_interrupt or interrupted" }
  end
  return rows:with { waker = "if not in_interrupt then waker end", event = "event or 'the wake-up'" }
end

return wakers
