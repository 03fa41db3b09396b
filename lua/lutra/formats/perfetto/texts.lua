-- The names, categories and arguments of track events. An event holds each text itself, or its number in one of its
-- sequence's interned tables.
local lutra = require "lutra"
local sequences = require "lutra.formats.perfetto.sequences"

local texts = {}

---@param trace lutra.Trace
---@param events lutra.Table
---@param names lutra.Table # the interned ones
---@return lutra.Table # with `name`
function texts.with_names(trace, events, names)
  local ids = events:select("generation", "id = name_id")
  if events:value "count(legacy_name_id)" > 0 then
    ids = events:select("generation", "id = name_id or legacy_name_id")
  end
  local found = ids:join(names, { "generation", "id" })
  trace:report {
    kind = "unknown_name",
    message = "track events whose name is missing from the trace",
    rows = found:where "id > 0 and not text",
  }
  local rows = events:beside(found:select "name = text")
  if rows:value "count(own_name)" > 0 then
    return rows:with "name = name or own_name"
  end
  return rows
end

local CATEGORY_ID = lutra.protobuf { { "id", "int", 3 } }
local CATEGORY = lutra.protobuf { { "text", "bytes", 22 } }

---@param events lutra.Table
---@param categories lutra.Table # the interned ones
---@return lutra.Table # with `category`: all of an event's, joined by commas
function texts.with_categories(events, categories)
  local numbered = events:select("place = row()", "generation", "event")
  local interned = numbered:explode("event", CATEGORY_ID):join(categories, { "generation", "id" })
  local own = numbered:explode("event", CATEGORY)
  local all = interned:select("place", "text"):concat(own:select("place", "text"))
  local joined = all:select("place", "category = text")
  if #all:group "place" < #all then -- some event has several
    joined = all:group("place", "category = concat(text, ',')")
  end
  return events:beside(numbered:join(joined, "place"):select "category")
end

local ARGUMENT = lutra.protobuf {
  { "id", "int", "4.1" },
  { "flag", "int", "4.2" },
  { "unsigned", "uint", "4.3" },
  { "signed", "int", "4.4" },
  { "float", "float", "4.5" },
  { "string", "which_bytes", 4, among = { 6, 9 } }, -- text, or JSON
  { "pointer", "uint", "4.7" },
  { "own_name", "bytes", "4.10" },
  { "value_id", "int", "4.17" },
}

-- An argument has only one of these values.
local PAIR = lutra.template {
  "{name}={text}{flag}{unsigned}{signed}{float}{string}",
  by = "is_pointer",
  cases = { [true] = "{name}=0x{pointer|hex}" },
}

---@param trace lutra.Trace
---@param events lutra.Table
---@param others lutra.Table # the packets that may hold interned tables
---@return lutra.Table # with `args`: as in a=1, b=2
function texts.with_arguments(trace, events, others)
  local names = sequences.interned(trace, others, sequences.ARGUMENT_NAMES)
  local values = sequences.interned(trace, others, sequences.ARGUMENT_VALUES)
  local numbered = events:select("place = row()", "generation", "event")
  local arguments = numbered
    :explode("event", ARGUMENT)
    :join(names:rename { name = "text" }, { "generation", "id" })
    :join(values, { "generation", "value_id = id" })
    :with {
      name = "name or own_name",
      flag = "if flag == 0 then 'false' elseif flag then 'true' end",
      is_pointer = "pointer ~= nil",
    }
  local joined =
    arguments:beside(PAIR:each(arguments, "pair")):group("place", "args = concat(pair, ', ')")
  return events:beside(numbered:join(joined, "place"):select "args")
end

return texts
