-- The waits for locks that Android's runtime marks with slices.
local lutra = require "lutra"

local CONTENTION = lutra.rule {
  {
    "monitor",
    "monitor contention with owner {owner_name} ({owner:int}){? at {held_in}?} "
      .. "waiters={waiters:int} blocking from {wanted_in:rest}",
    samples = {
      {
        "monitor contention with owner a (b) (12) at void A.f(int)(A.java:3) "
          .. "waiters=0 blocking from void B.g()(B.java:9)",
        owner = 12,
        held_in = "void A.f(int)(A.java:3)",
      },
    },
  },
  {
    "runtime",
    "Lock contention on {lock} (owner tid: {owner:int})",
    samples = {
      { "Lock contention on thread list lock (owner tid: 7)", lock = "thread list lock" },
    },
  },
  { "runtime", "Lock contention on {lock} (owner tid: {_})" },
  { "other", "{_:[Lm]1}{_} contention {_:rest}" },
}

local NAME_BYTES = 15 -- of a thread's name that the kernel keeps

---Some releases of the runtime give a monitor's owner by a number of their own, which is no tid. So the number counts
---only if it is a thread of the waiter's process. Otherwise the owner is the one thread there that has its name.
---@param waits lutra.Table # with `process`, `owner` and `owner_name`
---@param threads lutra.Table
---@return lutra.Table # in which `owner` is a tid or null
local function with_owners(waits, threads)
  local named = threads:group(
    { "process = pid", "short = name" },
    "named = if count() == 1 then first(tid) end"
  )
  return waits
    :with("short = sub(owner_name, 1, $bytes)", { bytes = NAME_BYTES })
    :join(threads:select("owner = tid", "owner_pid = pid"), "owner")
    :join(named, { "process", "short" })
    :with({
      "is_tid = owner > 0 and (rule == 'runtime' or owner_pid == process)",
      "owner = if is_tid then owner else named end",
    })
end

---Inside its marker for a monitor, the runtime writes another for the same wait.
---@param trace lutra.Trace
---@param kernel lutra.Kernel
---@return lutra.Table
return function(trace, kernel)
  local waits = trace.slices
    :ensure("tid")
    :select("ts", "dur", "tid", "process", "name")
    :where("starts(name, 'monitor contention ') or starts(name, 'Lock contention ')")
    :match("name", CONTENTION)
  local monitors = waits:where("rule == 'monitor'"):select("ts", "tid", "monitor_end = ts + dur")
  return with_owners(kernel:identified(trace, waits, "owner"), trace.threads)
    :asof(monitors, "tid")
    :where("not (lock == 'a monitor lock' and ts + dur <= monitor_end)")
    :with("lock = if rule == 'monitor' then 'a monitor lock' else lock or name end")
    :select("ts", "dur", "tid", "owner", "owner_name", "lock", "held_in", "wanted_in", "waiters")
end
