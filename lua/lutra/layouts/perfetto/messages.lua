-- The packets of Perfetto's format that an export writes. The numbers are those of Perfetto's trace.proto.
local lutra = require "lutra"

local messages = {}

---@param ... lutra.EncodedField # of a TracePacket
---@return lutra.Encoder # that writes a packet for each row
local function packet(...)
  local sequence = { 10, "int", "1" }
  return lutra.encoder { { 1, { sequence, ... } } }
end

local CLEARS_STATE, NEEDS_STATE = { 13, "int", "1" }, { 13, "int", "2" }

-- The kernel's release decides what the numbers of the states mean.
messages.KERNEL_RELEASE = "5.10"
messages.STATES = { R = 0, S = 1, D = 2, T = 4, t = 8, X = 16, x = 16, Z = 32, P = 64, I = 128 }
messages.PREEMPTED = 256

messages.TYPES = { BEGIN = 1, END = 2, INSTANT = 3, COUNTER = 4 } -- of a track event

messages.opening = packet(CLEARS_STATE, {
  45,
  { { 1, { { 1, "bytes", "'Linux'" }, { 3, "bytes", "release" } } } },
  when = "release",
})

---@param number integer # of a table in InternedData
---@return lutra.Encoder
local function interned(number)
  return packet { 12, { { number, { { 1, "int", "iid" }, { 2, "bytes", "text" } } } } }
end

messages.event_name, messages.argument_name = interned(2), interned(3)
messages.kernel_symbol = interned(26)

-- stylua: ignore start
messages.process_tree = packet({ 8, "int", "ts" }, { 2, {
  { 1, each = "processes", { { 1, "int", "pid" }, { 2, "int", "0" }, { 3, "bytes", "name" } } },
  { 2, each = "threads", { { 1, "int", "tid" }, { 2, "bytes", "name" }, { 3, "int", "pid" } } },
} })

messages.track = packet { 60, {
  { 1, "int", "uuid" },
  { 2, "bytes", "name" },
  { 3, when = "kind == 'process'", { { 1, "int", "pid" }, { 6, "bytes", "own_name" } } },
  { 4, when = "kind == 'thread'", { { 1, "int", "pid" }, { 2, "int", "tid" }, { 5, "bytes", "own_name" } } },
  { 5, "int", "parent" },
  { 8, when = "kind == 'counter'", {} },
} }

messages.track_event = packet({ 8, "int", "ts" }, NEEDS_STATE, { 11, {
  { 9, "int", "type" },
  { 11, "int", "uuid" },
  { 10, "int", "iid" },
  { 22, "bytes", "category" },
  { 30, "int", "whole" },
  { 44, "float", "fraction" },
  { 4, each = "arguments", {
    { 1, "int", "iid" },
    { 2, "int", "boolean" },
    { 4, "int", "whole" },
    { 5, "float", "fraction" },
    { 6, "bytes", "text" },
    { 9, "bytes", "json" },
  } },
  { 47, "fixed64", "flow", each = "departures" },
  { 48, "fixed64", "flow", each = "arrivals" },
} })

local KERNEL_EVENT = {
  { 1, "int", "ts" },
  { 2, "int", "tid" },
  { 5, "int", "flags" },
  { 4, when = "event == 'sched_switch'", {
    { 1, "bytes", "prev_comm" }, { 2, "int", "tid" }, { 3, "int", "prev_prio" }, { 4, "int", "state" },
    { 5, "bytes", "name" }, { 6, "int", "subject" }, { 7, "int", "prio" },
  } },
  { 20, when = "event == 'sched_waking'", {
    { 1, "bytes", "name" }, { 2, "int", "subject" }, { 3, "int", "prio" },
  } },
  { 18, when = "event == 'sched_blocked_reason'", {
    { 1, "int", "subject" }, { 2, "int", "iid" }, { 3, "int", "value" },
  } },
  { 11, when = "event == 'cpu_frequency'", { { 1, "int", "value" }, { 2, "int", "subject" } } },
  { 13, when = "event == 'cpu_idle'", { { 1, "int", "value" }, { 2, "int", "subject" } } },
  { 36, when = "event == 'hard_entry'", { { 1, "int", "subject" }, { 2, "bytes", "name" } } },
  { 37, when = "event == 'hard_exit'", { { 1, "int", "subject" } } },
  { 24, when = "event == 'soft_entry'", { { 1, "int", "subject" } } },
  { 25, when = "event == 'soft_exit'", { { 1, "int", "subject" } } },
}

messages.bundle = packet(NEEDS_STATE, { 1, {
  { 1, "int", "cpu" },
  { 3, "int", "follows_loss" },
  { 2, each = "events", KERNEL_EVENT },
} })
-- stylua: ignore end

---Writes each distinct text once, under a number by which later packets name it.
---@param file file*
---@param message lutra.Encoder # one of the three for interned text
---@param rows lutra.Table
---@param column string
---@return lutra.Table # the rows, with that number as `iid`
function messages.intern(file, message, rows, column)
  local texts = rows:where(column):group(column):with "iid = row()"
  message:write(file, texts:select("iid", "text = " .. column))
  return rows:join(texts, column)
end

return messages
