-- The payloads of scheduler and power events, as the kernel's model takes them. A `pid` in a payload
-- is a thread id.
local lutra = require "lutra"
local scan = require "lutra.formats.ftrace.scan"

local payloads = {}

local MORE = "{? {_:rest}?}" -- vendors append fields of their own

local SWITCH = lutra.rule {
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

local WAKEUP = lutra.rule {
  {
    "kernel",
    "comm={woken_comm} pid={woken:id} prio={_:int}" .. MORE,
    samples = { "comm=a b pid=2 prio=120 target_cpu=003" },
  },
  {
    "compact",
    -- An old libtraceevent complains of a field that newer kernels lack.
    "{woken_comm}:{woken:id} [{_:int}]{?<CANT FIND FIELD {_:word}>?}" .. MORE,
    samples = { "kworker/0:1:500 [120] success=1 CPU:000" },
  },
}

local BLOCKED_REASON = lutra.rule {
  "pid={blocked:id} io{?_?}wait={io_wait:id} caller={caller:word}{?+0x{_:rest}?}" .. MORE,
  samples = {
    {
      "pid=2 iowait=1 caller=worker_thread+0xd4/0x664[devhost.elf] delay=94",
      caller = "worker_thread",
    },
  },
}

local POWER = lutra.rule {
  "state={value:int} cpu_id={about:id}" .. MORE,
  samples = { "state=600000 cpu_id=3" },
}

-- The rule for each event's payload, and a field that is null if it does not fit.
local PAYLOADS = {
  sched_switch = { SWITCH, "next_tid" },
  sched_waking = { WAKEUP, "woken" },
  sched_wakeup = { WAKEUP, "woken" },
  sched_wakeup_new = { WAKEUP, "woken" },
  sched_blocked_reason = { BLOCKED_REASON, "blocked" },
  cpu_frequency = { POWER, "about" },
  cpu_idle = { POWER, "about" },
}

---Whether a payload fails its event's rule. An event with no rule gives nothing to tell by.
---@param name string
---@param payload string
---@return boolean
function payloads.is_cut(name, payload)
  return PAYLOADS[name] ~= nil and not PAYLOADS[name][1]:parse(payload)
end

payloads.MARKERS = { "tracing_mark_write", "print", "0" }

---Whether lutra reads the payloads of such events.
---@param name string
---@return boolean
function payloads.is_known(name)
  for _, marker in ipairs(payloads.MARKERS) do
    if name == marker then
      return true
    end
  end
  return PAYLOADS[name] ~= nil
end

---The events that `rule` is for, with its fields.
---@param trace lutra.Trace
---@param rule lutra.Rule
---@return lutra.Table
local function read(trace, rule)
  local names, field = {}, nil
  for name, payload in pairs(PAYLOADS) do
    if payload[1] == rule then
      names[#names + 1], field = name, payload[2]
    end
  end
  local rows = scan.events(trace, names):match("payload", rule)
  local unreadable = rows:where("not " .. field)
  trace:report {
    kind = "unreadable_" .. (#unreadable > 0 and unreadable:get "name" or ""),
    message = "events left out because their payload is unreadable",
    rows = unreadable,
  }
  return rows
end

---Every switch, even an unreadable one, with the `tid` and `comm` of its line.
---@param trace lutra.Trace
---@return lutra.Table
function payloads.switch_lines(trace)
  return read(trace, SWITCH)
end

---HarmonyOS gives idle a real tid in line heads, and 0 in payloads.
---@param switch_lines lutra.Table
---@return table<integer, true>
function payloads.idle_tids(switch_lines)
  local idle = { [0] = true }
  local aliases = switch_lines
    :where("tid and tid ~= prev_tid and tid ~= next_tid")
    :where "next_tid == 0 and comm == next_comm or prev_tid == 0 and comm == prev_comm"
  for _, tid in aliases:group("tid"):rows() do
    idle[tid] = true
  end
  return idle
end

---@param flags string
---@return boolean
local function is_in_interrupt(flags)
  return flags:find "^..+[hHsSzZ]" ~= nil
end

---The line's own thread had the CPU, and its flags say whether an interrupt was running.
---@param trace lutra.Trace
---@param idle table<integer, true>
---@return lutra.Table
function payloads.wakeups(trace, idle)
  return read(trace, WAKEUP)
    :where("woken")
    :map("flags", "in_interrupt:bool", is_in_interrupt)
    :select({
      "ts",
      "waker = $idle[tid] and 0 or tid",
      "in_interrupt",
      "event = name",
      "tid = woken",
      "name = woken_comm",
    }, { idle = idle })
end

---@param trace lutra.Trace
---@return lutra.Table
function payloads.blocked_reasons(trace)
  return read(trace, BLOCKED_REASON)
    :where("blocked")
    :select("ts", "tid = blocked", "io_wait", "blocked_function = caller")
end

---`cpu_frequency` in kHz, and `cpu_idle` as the depth of sleep, or -1 on leaving it.
---@param trace lutra.Trace
---@return lutra.Table
function payloads.power(trace)
  return read(trace, POWER)
    :where("about")
    :with("leaves_idle = name == 'cpu_idle' and value == 0xffffffff")
    :select("ts", "cpu = about", "name", "value = leaves_idle and -1 or value")
end

return payloads
