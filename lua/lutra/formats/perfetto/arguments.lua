-- The arguments of track events, as text such as "size=3, rect.x=1, ids[0]=7".
local file_of = require "lutra.formats.perfetto.file"
local lutra = require "lutra"
local sequences = require "lutra.formats.perfetto.sequences"

local arguments = {}

---The model's setting `joined_args`: the arguments of a slice's end follow those of its begin.
arguments.JOINED = { "args = args .. ', ' .. end_args or args or end_args" }

local MOST_LEVELS = 32

---@param number integer # of the repeated field that holds the arguments
---@return lutra.Protobuf
local function arguments_in(number)
  return lutra.protobuf {
    { "id", "int", number .. ".1" },
    { "flag", "int", number .. ".2" },
    { "unsigned", "uint", number .. ".3" },
    { "signed", "int", number .. ".4" },
    { "float", "float", number .. ".5" },
    { "string", "which_bytes", number, among = { 6, 9 } }, -- text, or JSON
    { "pointer", "uint", number .. ".7" },
    { "own_name", "bytes", number .. ".10" },
    { "nests", "which", number, among = { 11, 12 } },
    { "value_id", "int", number .. ".17" },
  }
end

local OF_EVENT, MEMBER, ELEMENT = arguments_in(4), arguments_in(11), arguments_in(12)

-- An argument has only one of these values.
local PAIR = lutra.template {
  "{name}={text}{flag}{unsigned}{signed}{float}{string}",
  by = "is_pointer",
  cases = { [true] = "{name}=0x{pointer|hex}" },
}

local interned_of = lutra.cached(function(trace)
  local others = file_of(trace).others
  return {
    names = sequences.interned(trace, others, sequences.ARGUMENT_NAMES):rename { name = "text" },
    values = sequences.interned(trace, others, sequences.ARGUMENT_VALUES),
  }
end)

---@param rows lutra.Table # arguments
---@param names lutra.Table # the interned ones
---@return lutra.Table # with `name`
local function with_names(rows, names)
  return rows:join(names, { "generation", "id" }):with "name = name or own_name"
end

---@param outer lutra.Table # arguments that hold others
---@param names lutra.Table
---@return lutra.Table # those others, each with its whole path as `name`
local function inside(outer, names)
  local holders =
    outer:select("place", "generation", "path = name or ''", "holder = row()", "body = raw")
  local members = with_names(holders:explode("body", MEMBER), names)
  local elements = holders:explode("body", ELEMENT):over("holder", "index = count() - 1")
  return members
    :with("name = path .. '.' .. (name or '')")
    :concat(elements:with "name = path .. '[' .. index .. ']'")
end

---@param rows lutra.Table # the arguments of events
---@param names lutra.Table
---@return lutra.Table # in which each that holds others is replaced by those
local function flattened(rows, names)
  if rows:value "count(nests)" == 0 then
    return rows
  end
  local plain, outer = rows:where "not nests", rows:where "nests"
  for _ = 1, MOST_LEVELS do
    local inner = inside(outer, names)
    plain, outer = plain:concat(inner:where "not nests"), inner:where "nests"
    if #outer == 0 then
      break
    end
  end
  return plain:concat(outer):sort "position(raw)"
end

---@param trace lutra.Trace
---@param events lutra.Table
---@return lutra.Table # with `args`
function arguments.added_to(trace, events)
  local interned = interned_of(trace)
  local numbered = events:select("place = row()", "generation", "event")
  local named = with_names(numbered:explode("event", OF_EVENT), interned.names)
  local rows =
    flattened(named, interned.names):join(interned.values, { "generation", "value_id = id" }):with {
      flag = "if flag == 0 then 'false' elseif flag then 'true' end",
      is_pointer = "pointer ~= nil",
    }
  local joined = rows:beside(PAIR:each(rows, "pair")):group("place", "args = concat(pair, ', ')")
  return events:beside(numbered:join(joined, "place"):select "args")
end

return arguments
