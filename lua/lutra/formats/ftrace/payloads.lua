-- The payloads of scheduler and power events, as the kernel's model takes them.
local as_power = require "lutra.formats.common.power"
local scan = require "lutra.formats.ftrace.scan"
local spellings = require "lutra.formats.ftrace.spellings"

local payloads = {}

---Whether a payload fails its event's rule. An event with no rule gives nothing to tell by.
---@param name string
---@param payload string
---@return boolean
function payloads.is_cut(name, payload)
  return spellings[name] ~= nil and not spellings[name].rule:parse(payload)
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
  return spellings[name] ~= nil
end

---@param trace lutra.Trace
---@param rows lutra.Table # events, with the `rule` that each payload fits
---@return lutra.Table rows
local function checked(trace, rows)
  local unreadable = rows:where "not rule"
  trace:report {
    kind = "unreadable_" .. (#unreadable > 0 and unreadable:get "name" or ""),
    message = "events left out because their payload is unreadable",
    rows = unreadable,
  }
  return rows
end

-- For each meaning, the fields of the line that its table is made from.
local KEPT = {
  switch = { "ts", "name", "cpu", "tid", "comm" },
  wakeup = { "ts", "name", "tid", "flags" },
  blocked_reason = { "ts", "name" },
  power = { "ts", "name" },
}

---The events that mean nothing to the models, and that the user has added.
---@type string[]
payloads.ADDED = {}

---By meaning, a sieve for each spelling.
---@type table<string, lutra.Sieve[]>
payloads.SIEVES = { switch = {}, wakeup = {}, blocked_reason = {}, power = {} }

for _, spelling in ipairs(spellings) do
  if spelling.means then
    local sieve =
      { when = spelling.names, keep = KEPT[spelling.means], match = { "payload", spelling.rule } }
    table.insert(payloads.SIEVES[spelling.means], sieve)
  else
    table.move(spelling.names, 1, #spelling.names, #payloads.ADDED + 1, payloads.ADDED)
  end
end

---The events of one meaning, with their fields.
---@param trace lutra.Trace
---@param means string
---@param ... string # the fields; they are null where no spelling has them
---@return lutra.Table
local function read(trace, means, ...)
  local rows = trace._scan.events:head(0)
  for _, sieve in ipairs(payloads.SIEVES[means]) do
    local more = checked(trace, scan.events(trace, sieve))
    rows = #rows > 0 and rows:concat(more):by_time() or more
  end
  return rows:ensure(...)
end

---Every switch, even an unreadable one, with the `tid` and `comm` of its line.
---@param trace lutra.Trace
---@return lutra.Table
function payloads.switch_lines(trace)
  return read(trace, "switch", "prev_comm", "prev_prio", "next_comm", "next_prio")
end

---@param trace lutra.Trace
---@param name string # of such an event
---@return lutra.Table # ts, cpu, tid, pid, comm, and its fields
function payloads.added(trace, name)
  local events = trace.events:where("name == $name", { name = name })
  local fields = events:select("_payload = payload"):match("_payload", spellings[name].rule)
  checked(trace, events:beside(fields:select "rule"))
  return events
    :select("ts", "cpu", "tid", "pid", "comm")
    :beside(fields)
    :where("rule")
    :drop("_payload", "rule")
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
  return read(trace, "wakeup", "woken", "woken_comm", "target_cpu")
    :where("woken")
    :map("flags", "in_interrupt:bool", is_in_interrupt)
    :select({
      "ts",
      "waker = $idle[tid] and 0 or tid",
      "in_interrupt",
      "event = name",
      "tid = woken",
      "name = woken_comm",
      "target_cpu",
    }, { idle = idle })
end

---@param trace lutra.Trace
---@return lutra.Table
function payloads.blocked_reasons(trace)
  return read(trace, "blocked_reason", "blocked", "io_wait", "caller")
    :where("blocked")
    :select("ts", "tid = blocked", "io_wait", "blocked_function = caller")
end

---`cpu_frequency` in kHz, and `cpu_idle` as the depth of sleep, or -1 on leaving it.
---@param trace lutra.Trace
---@return lutra.Table
function payloads.power(trace)
  local events = read(trace, "power", "value", "about"):where "about"
  return as_power(events:select("ts", "cpu = about", "name", "value"))
end

return payloads
