-- The typed events of an ftrace trace, from which its models work out the rest.
local atrace = require "lutra.formats.common.atrace"
local extras = require "lutra.formats.ftrace.extras"
local ffrt = require "lutra.formats.common.ffrt"
local field_map = require "lutra.formats.common.field_map"
local identity = require "lutra.formats.common.identity"
local lines = require "lutra.formats.ftrace.lines"
local lutra = require "lutra"
local payloads = require "lutra.formats.ftrace.payloads"
local scan = require "lutra.formats.ftrace.scan"
local with_kernel = require "lutra.formats.common.kernel"
local wrappers = require "lutra.formats.ftrace.wrappers"

---@type table<string, lutra.Maker>
local tables = {}

-- Nearly every table needs these groups of events, if only for the threads' names and processes.
local ALWAYS = { "switch", "marker", "new_thread", "rename" }

-- Wake-ups and migrations also show which CPUs a capture lacks, and so what is known of any span.
local TIMED = { "coverage", "states", "slices", "marks", "counters", "task_spans", "task_phases" }

-- The tables that need more.
local READERS = {
  wakeup = { "wakeups", table.unpack(TIMED) },
  migration = { "migrations", table.unpack(TIMED) },
  blocked_reason = { "blocked_reasons", "states", "task_phases" },
  power = { "power", "counters" },
}

-- Lines with no flags need these to tell a wake-up from an interrupt.
local INTERRUPTS = { "irq", "softirq", "timer", "vector" }

---@alias lutra.Sieves { [integer]: lutra.Sieve, keeps_text?: boolean }

---@param trace lutra.Trace
---@return lutra.Sieves? # nil if every event may be wanted
local function sieves_for(trace)
  if trace:may_read("events", table.unpack(payloads.ADDED)) then
    return nil
  end
  local wanted = { payloads.ADDED }
  local function want(group)
    table.insert(wanted, field_map.groups[group].events)
  end
  for _, group in ipairs(ALWAYS) do
    want(group)
  end
  for group, readers in pairs(READERS) do
    if trace:may_read(table.unpack(readers)) then
      want(group)
    end
  end
  if trace:may_read(table.unpack(READERS.wakeup)) and not lines.have_flags(trace.source) then
    for _, kind in ipairs(INTERRUPTS) do
      want(kind .. "_entry")
      want(kind .. "_exit")
    end
  end
  local sieves = payloads.sieves_for(table.unpack(wanted)) --[[@as lutra.Sieves]]
  sieves.keeps_text = trace:may_read("markers", "slices", "marks", "counters", "tasks")
  return sieves
end

function tables._scan(trace)
  return scan.read(trace, payloads.is_cut, payloads.is_known, sieves_for(trace))
end

function tables._whole(trace)
  return trace._scan.sifted and scan.read_whole(trace, payloads.is_cut, payloads.is_known)
    or trace._scan
end

function tables._heads(trace)
  return trace._scan.events:where(scan.IS_REAL)
end

function tables._capture(trace)
  return trace._scan.capture
end

---What a line does not know of its thread is taken from the thread's other lines.
function tables.events(trace)
  local rows = extras.added_to(trace._whole.events, trace._whole.owned)
  return identity
    .of_threads(trace, rows, "tid", "pid")
    :map("comm", "known:text", scan.real_name)
    :join(trace.threads:select("tid", "thread_pid = pid", "thread_name = name"), "tid")
    :with({ pid = "pid or thread_pid", comm = "known or thread_name" })
    :select("ts", "cpu", "tid", "pid", "comm", "name", "payload", "flags", "stack", "more")
end

function tables.losses(trace)
  return trace._scan.losses
end

---The same head may stand for several threads that had one id in turn.
---@param trace lutra.Trace
---@return lutra.Table # ts, tid, pid, name
local function listed_by_heads(trace)
  local heads = trace._scan.heads:map("comm", "name:text", scan.real_name)
  if #trace._reused > 0 then
    local lives = heads:join(trace._reused:select("tid = os_tid", "born = ts"), "tid"):where "born"
    heads = heads
      :concat(lives:with "ts = since", lives:where("born > since and born < ts"):with "ts = born")
      :sort "ts"
  end
  return heads:select("ts", "tid", "pid", "name")
end

function tables.threads(trace)
  local seen = listed_by_heads(trace)
  local dumped = wrappers.dumped_threads(trace.source):select("tid", "pid")
  local active = seen
  if #dumped > 0 or #trace._new_thread_events > 0 then
    active = seen:concat(identity.switched(trace))
  end
  return identity.threads(trace, dumped:concat(seen), active)
end

function tables.processes(trace)
  return identity.processes(trace, wrappers.dumped_processes(trace.source))
end

function tables.markers(trace)
  local rows = atrace.markers(trace, trace._marker_events:select("ts", "tid", "text"), ffrt.markers)
  if #payloads.ADDED > 0 then
    rows = rows:concat(payloads.instants(trace):with "phase = 'I'"):by_time()
  end
  return identity.of_threads(trace, rows, "tid", "pid")
end

function tables._reader()
  return payloads.read
end

with_kernel(tables)

-- Those that the format and its models give, and that a trace has.
local TAKEN = " sched states slices marks counters tasks task_steps task_spans task_phases problems "
  .. "binder irqs block_io "

for _, name in ipairs(payloads.ADDED) do
  if tables[name] or TAKEN:find(" " .. name .. " ", 1, true) then
    lutra.fail(
      ("in formats/ftrace/events, no event can be called '%s': a table has that name"):format(name)
    )
  end
  tables[name] = function(trace)
    return payloads.added(trace, name)
  end
end

---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
local function headline(trace, of_models)
  local facts = { { "CPUs", #trace._scan.events:group "cpu" }, { "threads", #trace.threads } }
  for _, fact in ipairs(of_models) do
    -- Programs read this format's summary by the names of its facts.
    fact[1] = fact[1] == "time on CPUs" and "running time" or fact[1]
    facts[#facts + 1] = fact
  end
  ffrt.count_added(trace, facts)
  for _, name in ipairs(payloads.ADDED) do
    facts[#facts + 1] = { name .. " events", #trace[name] }
  end
  return facts
end

return {
  models = {
    "kernel",
    "markers",
    ffrt.model,
    "system",
  },
  tables = tables,
  fields = payloads.fields,
  headline = headline,
  as_read = function(trace)
    return trace._scan.text
  end,
  span = function(trace)
    return trace._cpu_spans:group({}, { "first = min(first)", "last = max(last)" })
  end,
}
