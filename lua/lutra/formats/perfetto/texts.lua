-- The names and categories of track events. An event holds each text itself, or its number in one of its
-- sequence's interned tables.
local lutra = require "lutra"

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

return texts
