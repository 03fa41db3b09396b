-- The syntax of the payloads of the kernel's events. To add a variant or an event:
--   lutra new override formats/ftrace/events
--
-- Each event lists the alternatives of a rule. formats/recorded/fields says which events and fields feed the
-- models. An event of another name can join them, in text alone, by what it `means`. Any other event becomes a
-- table of its own name, and an instant on its thread.
local MORE = "{? {_:rest}?}" -- vendors append fields of their own

local SWITCH = {
  means = "switch",
  { "tuned", extractor = "sched_switch" },
  {
    "kernel", -- and trace-cmd report -R, which leaves out the arrow
    "prev_comm={prev_comm} prev_pid={prev_tid:id} prev_prio={prev_prio:int} prev_state={prev_state:word} {?==> ?}"
      .. "next_comm={next_comm} next_pid={next_tid:id} next_prio={next_prio:int}"
      .. MORE,
    samples = {
      {
        "prev_comm=a=b prev_pid=1 prev_prio=-2 prev_state=130 next_comm=x y next_pid=2 next_prio=9",
        next_comm = "x y",
      },
    },
  },
  {
    "compact", -- trace-cmd report
    "{prev_comm}:{prev_tid:id} [{prev_prio:int}] {prev_state:word} ==> {next_comm}:{next_tid:id} [{next_prio:int}]"
      .. MORE,
    samples = {
      {
        "kworker/0:1:500 [120] D|W ==> Jit pool:501 [-1]",
        prev_comm = "kworker/0:1",
        next_tid = 501,
      },
    },
  },
}

local WAKEUP = {
  means = "wakeup",
  {
    "kernel",
    "comm={comm} pid={pid:id} prio={prio:int}{? success={_:int}?}{? target_cpu={target_cpu:id}?}"
      .. MORE,
    samples = { { "comm=a b pid=2 prio=120 target_cpu=003", target_cpu = 3 } },
  },
  {
    "compact",
    -- An old libtraceevent complains of a field that newer kernels lack.
    "{comm}:{pid:id} [{prio:int}]{?<CANT FIND FIELD {_:word}>?}{? success={_:int}?}{? CPU:{target_cpu:id}?}"
      .. MORE,
    samples = { { "kworker/0:1:500 [120] success=1 CPU:002", target_cpu = 2 } },
  },
}

local BLOCKED_REASON = {
  means = "blocked_reason",
  {
    "kernel",
    "pid={pid:id} io{?_?}wait={io_wait:id} caller={caller:word}{?+0x{_:rest}?}" .. MORE,
    samples = {
      {
        "pid=2 iowait=1 caller=worker_thread+0xd4/0x664[devhost.elf] delay=94",
        caller = "worker_thread",
      },
    },
  },
}

local POWER = {
  means = "power",
  {
    "kernel",
    "state={state:int} cpu_id={cpu_id:id}" .. MORE,
    samples = { "state=600000 cpu_id=3" },
  },
}

return {
  sched_switch = SWITCH,
  sched_waking = WAKEUP,
  sched_wakeup = WAKEUP,
  sched_wakeup_new = WAKEUP,
  sched_blocked_reason = BLOCKED_REASON,
  cpu_frequency = POWER,
  cpu_idle = POWER,
}
