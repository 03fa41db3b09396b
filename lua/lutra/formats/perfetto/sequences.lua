-- The packets of one writer are a sequence. They share defaults, a thread and tables of interned texts,
-- until a packet clears that state. After a loss it is unknown up to the next that does.
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"

local sequences = {}

-- The interned tables, by their fields' numbers.
sequences.CATEGORIES, sequences.NAMES, sequences.ARGUMENT_NAMES = 1, 2, 3
sequences.KERNEL_SYMBOLS, sequences.ARGUMENT_VALUES = 26, 29

local CHANGE = lutra.protobuf {
  { "defaults", "bytes", "1.59" },
  { "default_clock", "int", "1.59.58" },
  { "default_track", "int", "1.59.11.11" },
  { "event_defaults", "bytes", "1.59.11" },
  { "own_pid", "int", "1.44.1" },
  { "own_tid", "int", "1.44.2" },
  { "own_reference", "int", "1.44.6" },
  { "track_pid", "int", "1.60.4.1" },
  { "track_tid", "int", "1.60.4.2" },
  { "track_reference", "int", "1.60.4.6" },
}

local CLEARS = "flags & 1 == 1 or cleared > 0"

---@param rows lutra.Table # the packets that change their sequence's state
---@return lutra.Table # `state`, a number for each, and the state after it
local function states_after(rows)
  return rows
    :with({
      "state = row()",
      "clears = " .. CLEARS,
      "own_tid = own_tid or track_tid",
      "own_pid = own_pid or track_pid",
    })
    :over("sequence", {
      "generation = last(clears and state)",
      "is_valid = last(if clears then true elseif follows_loss then false end) == true",
    })
    :over({ "sequence", "generation" }, {
      "with_defaults = last(defaults and state)",
      "with_thread = last(own_tid and state)",
      "reference_us = own_reference or track_reference",
      "with_reference = last(reference_us and state)",
    })
    :select {
      "state",
      "generation",
      "is_valid",
      "default_clock = default_clock[with_defaults]",
      "default_track = default_track[with_defaults]",
      "event_defaults = event_defaults[with_defaults]",
      "own_pid = own_pid[with_thread]",
      "own_tid = own_tid[with_thread]",
      "reference_us = reference_us[with_reference]",
      "with_reference",
    }
end

---@param rows lutra.Table # every packet
---@return lutra.Table # with the columns of `states_after`, in which each clear starts a new `generation`; and with
---`losses`, how often packets of its sequence have been missing so far
function sequences.with_states(rows)
  local may_change = "other or follows_loss or " .. CLEARS
  local changes = "defaults ~= nil or own_tid or track_tid or follows_loss or " .. CLEARS
  local candidates = rows:where(may_change):match("raw", CHANGE)
  local states = states_after(candidates:where(changes))
  local numbers = candidates:beside(states:select "state", changes):select "state"
  rows =
    rows:beside(numbers, may_change):over("sequence", "state = last(state)"):join(states, "state")
  if rows:value "count(follows_loss)" == 0 then
    return rows:with "losses = 0"
  end
  return rows:over("sequence", "losses = count(follows_loss)")
end

---@param trace lutra.Trace
---@param others lutra.Table # packets
---@param number integer # of an interned table
---@return lutra.Table # generation, id, text
function sequences.interned(trace, others, number)
  local entry =
    lutra.protobuf { { "id", "int", number .. ".1" }, { "text", "bytes", number .. ".2" } }
  local holders = others:where("interned and is_valid"):select("generation", "interned")
  local entries = packets
    .exploded(trace, holders, "interned", entry)
    :group({ "generation", "id" }, "text = first(text)")
  -- Joining makes a symbol of each, which is faster to group by than a span of the file.
  return entries:with "text = text .. ''"
end

return sequences
