-- The tables of `ftrace`, for a binary capture of a kernel's events. A format adds its `losses`, and these:
--
--   _kinds       a list of the kinds of event that occur
--   _heads       every event, in any order: ts, cpu, tid, kind, flags; and perhaps preempt and buffer
--   _no_events   the same columns, with no rows
--   _saved       what the capture says of threads: tid, pid, name, and perhaps the `ts` at which it does
--   _capture     a lutra.Capture
local atrace = require "lutra.formats.common.atrace"
local ffrt = require "lutra.formats.common.ffrt"
local field_map = require "lutra.formats.common.field_map"
local identity = require "lutra.formats.common.identity"
local payloads = require "lutra.formats.recorded.payloads"
local typed = require "lutra.formats.recorded.typed"
local with_kernel = require "lutra.formats.common.kernel"

---@class lutra.Trace
---@field _kinds lutra.EventKind[]
---@field _buffers string[]

---@type table<string, lutra.Maker>
local tables = {}

---For each `cpu`, the first buffer that has its switches, as `main`.
function tables._switch_buffers(trace)
  local found = trace._no_events
  for _, kind in ipairs(trace._kinds) do
    if field_map.frequent[kind.name] == field_map.groups.switch then
      found = found:concat(kind.events())
    end
  end
  return found:group("cpu", "main = min(buffer)")
end

function tables._reader()
  return typed.read
end

---The buffers' names.
function tables._buffers()
  return { "" }
end

-- The kernel can copy each marker to other buffers, and does so within this many nanoseconds.
local COPIED = { within = 100000 }

---@param events lutra.Table # with `buffer`
---@return lutra.Table # without those that repeat their thread's last marker in another buffer
local function without_copies(events)
  return events
    :over("tid", {
      "follows = text == prev(text) and number(ts - prev(ts)) <= $within",
      "run = count(not follows)",
    }, COPIED)
    :over({ "tid", "run" }, "is_copy = buffer ~= first(buffer)")
    :where "not is_copy"
end

function tables.markers(trace)
  local events = trace._buffers[2] and without_copies(trace._marker_events:ensure "buffer")
    or trace._marker_events
  local rows = atrace.markers(trace, events:select("ts", "tid", "text"), ffrt.markers)
  return identity.of_threads(trace, rows, "tid", "pid")
end

function tables._active(trace)
  return trace._heads:group("tid"):concat(identity.switched(trace)):group "tid"
end

function tables.threads(trace)
  return identity.threads(trace, trace._saved, trace._active)
end

---The kernel records a call stack as an event of its own, after the one that it belongs to.
---@param trace lutra.Trace
---@param heads lutra.Table # in order of time, with `name`
---@return lutra.Table # with `stack`
local function with_stacks(trace, heads)
  if #heads:group("name"):where "name == 'kernel_stack'" == 0 then
    return heads:ensure "stack"
  end
  local numbered = heads:ensure("buffer"):with "_row = row()"
  local stacks = numbered
    :over({ "buffer", "cpu" }, { owner = "prev(_row)" })
    :where "name == 'kernel_stack'"
  return numbered:defer("stack", function(rows)
    local own =
      rows:select("owner = _row"):join(stacks:select("owner", "stack_at = position(raw)"), "owner")
    local wanted = stacks
      :join(own:where("stack_at"):group("owner"):with "is_wanted = true", "owner")
      :where "is_wanted"
    local texts = wanted:select("owner"):beside(payloads.of(trace._kinds, wanted):select "payload")
    return own:join(texts, "owner"):select "stack = gsub(gsub(payload, '^caller=', ''), ',', '\\n')"
  end)
end

function tables.events(trace)
  local names = {}
  for _, kind in ipairs(trace._kinds) do
    names[kind.id] = kind.name
  end
  local saved =
    trace._saved:anti_join(trace._reused, "tid = os_tid"):anti_join(identity.renames(trace), "tid")
  local known = trace.threads
    :select("tid", "pid", "name")
    :concat(saved:select("tid", "pid", "name"), trace._active)
    :group("tid", { "pid = last(pid)", "comm = last(name)" })
    :with "comm = if tid == 0 then '<idle>' else comm end"
  local heads = trace._heads:by_time():ensure("preempt"):map("kind", "name:text", names)
  heads =
    heads:beside(identity.of_threads(trace, heads:select("ts", "tid"), "tid"):select "thread = tid")
  local rows = with_stacks(trace, heads)
    :defer("payload", function(events)
      return payloads.of(trace._kinds, events)
    end)
    :defer("letters", function(events)
      return events:map({ "flags", "preempt" }, "letters:text", payloads.flag_letters)
    end)
    :join(known, "thread = tid")
  local columns = {
    "ts",
    "cpu",
    "tid = thread",
    "pid",
    "comm",
    "name",
    "payload",
    "flags = letters",
    "stack",
    "more = nil",
  }
  columns[#columns + 1] = trace._buffers[2] and "buffer = $buffers[buffer]"
  return rows:select(columns, { buffers = trace._buffers })
end

local recorded = {}

---@param own table<string, lutra.Maker> # a format's, which come first
---@return table<string, lutra.Maker>
function recorded.tables(own)
  for name, make in pairs(tables) do
    own[name] = own[name] or make
  end
  return with_kernel(own)
end

---An event's place in the file tells which kind it is, of those that have its name.
---@param trace lutra.Trace
---@param events lutra.Table # rows of `events`, all of one name
---@return lutra.Table?
---@return boolean?
function recorded.fields(trace, events)
  local name, found = events:value "first(name)", nil
  local places = events:select "_place = position(raw)"
  for _, kind in ipairs(trace._kinds) do
    if kind.name == name then
      local own = kind.events():with("_place = position(raw)"):semi_join(places, "_place")
      local fields = payloads.fields(kind, own)
      if not fields then
        return nil
      end
      fields = fields:beside(own:select "_place"):drop "raw"
      found = found and found:concat(fields) or fields
    end
  end
  if #events > 0 and not found then
    return nil
  end
  return (found and places:join(found, "_place") or places):drop("_place", "raw"), true
end

---@return (string|table)[]
function recorded.models()
  return {
    "kernel",
    "markers",
    ffrt.model,
    "system",
  }
end

---The same facts as for ftrace text.
---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
function recorded.headline(trace, of_models)
  local facts = { { "CPUs", #trace._cpu_spans }, { "threads", #trace.threads } }
  for _, fact in ipairs(of_models) do
    facts[#facts + 1] =
      { fact[1] == "time on CPUs" and "running time" or fact[1], fact[2], fact[3] }
  end
  ffrt.count_added(trace, facts)
  return facts
end

---@param trace lutra.Trace
---@return lutra.Table
function recorded.span(trace)
  return trace._cpu_spans:group({}, { "first = min(first)", "last = max(last)" })
end

return recorded
