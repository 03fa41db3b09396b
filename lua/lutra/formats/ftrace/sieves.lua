-- Which events a filtered scan keeps, and which of their fields. A sieve takes the events of some names.
local field_map = require "lutra.formats.common.field_map"
local lines = require "lutra.formats.ftrace.lines"
local rules = require "lutra.formats.ftrace.rules"

---@alias lutra.Sieves { [integer]: lutra.Sieve, keeps_text?: boolean }

local sieves = {}

-- The fields of the line that each frequent group needs.
local KEPT = {
  switch = { "ts", "name", "cpu", "tid", "comm" },
  wakeup = { "ts", "name", "cpu", "tid", "flags" },
  blocked_reason = { "ts", "name" },
  power = { "ts", "name" },
  marker = { "ts", "name", "tid", "payload" },
}
local KEPT_OTHERWISE = { "ts", "name", "cpu", "tid", "flags", "payload" }

---@type table<string, lutra.Sieve>
local by_event = {}

---Frequent events have their payloads read during the scan, by a sieve for each rule. The others share one sieve.
---@param names string[] # of events
---@param group_name? string
local function add_sieves(names, group_name)
  local by_rule, unread = {}, { when = {}, keep = KEPT_OTHERWISE }
  if group_name == "marker" then
    unread.keep = KEPT.marker
  end
  for _, name in ipairs(names) do
    if not by_event[name] then
      local sieve, rule = unread, rules.by_event[name]
      if rule and field_map.frequent[name] then
        sieve = by_rule[rule] or { when = {}, keep = KEPT[group_name], match = { "payload", rule } }
        by_rule[rule] = sieve
      end
      table.insert(sieve.when, name)
      by_event[name] = sieve
    end
  end
end

for name in pairs(KEPT) do
  add_sieves(field_map.groups[name].events, name)
end
for name, group in pairs(field_map.groups) do
  add_sieves(group.events, name)
end
add_sieves(rules.ADDED)

---@param ... string[] # events' names
---@return lutra.Sieve[] # that take them
function sieves.for_events(...)
  local found, is_found = {}, {}
  for _, names in ipairs { ... } do
    for _, name in ipairs(names) do
      local sieve = by_event[name]
      if not is_found[sieve] then
        table.insert(found, sieve)
        is_found[sieve] = true
      end
    end
  end
  return found
end

-- Nearly every table needs these groups of events, if only for the threads' names and processes.
local ALWAYS = { "switch", "marker", "new_thread", "rename" }

-- Wake-ups and migrations also show which CPUs a capture lacks, and so what is known of any span.
local TIMED = { "coverage", "states", "slices", "marks", "counters", "task_spans", "task_phases" }

local COUNTED = { "counter_events", "counters" }

-- The tables that need each other group.
local READERS = {
  wakeup = { "wakeups", table.unpack(TIMED) },
  migration = { "migrations", table.unpack(TIMED) },
  blocked_reason = { "blocked_reasons", "states", "task_phases" },
  power = { "power", "counters" },
  rss = COUNTED,
  oom_score = COUNTED,
  clock_rate = COUNTED,
  gpu_frequency = COUNTED,
  gpu_memory = COUNTED,
  binder_send = { "binder_events", "binder" },
  binder_receive = { "binder_events", "binder" },
}
for _, kind in ipairs { "irq", "softirq", "vector" } do
  READERS[kind .. "_entry"] = { "irq_events", "irqs" }
  READERS[kind .. "_exit"] = { "irq_events", "irqs" }
end

---@param trace lutra.Trace
---@return lutra.Sieves? # for the tables that may be read; nil if those need every event
function sieves.for_trace(trace)
  if trace:may_read("events", "syscalls", table.unpack(rules.ADDED)) then
    return nil
  end
  local wanted = { rules.ADDED }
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
  -- In lines with no flags, only the interrupts' own events show that a wake-up came from one.
  if trace:may_read(table.unpack(READERS.wakeup)) and not lines.have_flags(trace.source) then
    for _, kind in ipairs(field_map.INTERRUPTS) do
      want(kind .. "_entry")
      want(kind .. "_exit")
    end
  end
  local found = sieves.for_events(table.unpack(wanted)) --[[@as lutra.Sieves]]
  found.keeps_text = trace:may_read("markers", "slices", "marks", "counters", "tasks")
  return found
end

---What a sieve would have taken of these events, had they passed through it during the scan.
---@param sieve lutra.Sieve
---@param events lutra.Table
---@return lutra.Table
function sieves.apply(sieve, events)
  local rows = events
  if #events > 0 then
    rows = events:where("name in $names", { names = sieve.when })
  end
  local kept = rows:select(sieve.keep)
  if not sieve.match then
    return kept
  end
  return kept:beside(rows:select("payload"):match(table.unpack(sieve.match)):drop "payload")
end

return sieves
