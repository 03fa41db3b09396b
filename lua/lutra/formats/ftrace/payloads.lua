-- The typed fields of events in text, from their payloads.
local field_map = require "lutra.formats.common.field_map"
local fields = require "lutra.formats.common.fields"
local rules = require "lutra.formats.ftrace.rules"
local sieves = require "lutra.formats.ftrace.sieves"

local payloads = {}

---Gives the events that a sieve takes, with at least the fields that it keeps and matches.
---@alias lutra.SiftedEvents fun(trace: lutra.Trace, sieve: lutra.Sieve): lutra.Table

---@param column lutra.MappedColumn
---@param found lutra.Table # an event's fields
---@return string # an expression: the first of the column's fields that a row has
local function source_of(column, found)
  local is_text, sources = field_map.are_text(found), {}
  for _, name in ipairs(column.fields) do
    local quoted = ("`%s`"):format(name)
    if field_map.fits(column, is_text[name]) then
      table.insert(sources, quoted)
    elseif is_text[name] == false then
      table.insert(sources, ("tostring(%s)"):format(quoted))
    elseif is_text[name] and column.type ~= "address" then -- some of its values are no numbers
      table.insert(sources, ("tonumber(match(%s, '^%%-?%%w+$'))"):format(quoted))
    end
  end
  if #sources == 0 then
    return "nil"
  end
  return table.concat(sources, " or ")
end

---@param group lutra.EventGroup
---@param events lutra.Table
---@param found lutra.Table # their fields
---@return lutra.Table # what the lines say, and the group's columns
local function with_columns(group, events, found)
  local definitions = {}
  for _, column in ipairs(group.columns) do
    definitions[column.name] = source_of(column, found)
  end
  local lines = events
    :ensure("cpu", "tid", "comm", "flags")
    :select("ts", "cpu", "tid", "comm", "flags", "event = name")
  return lines:beside(found:select(definitions))
end

---@param trace lutra.Trace
---@param group lutra.EventGroup
---@param sieve lutra.Sieve
---@param events lutra.Table # that it has taken
---@return lutra.Table[] # those of the group, with its columns
local function parts_of(trace, group, sieve, events)
  if sieve.match then
    return { with_columns(group, events, events:drop(table.unpack(sieve.keep))) }
  elseif group.name == "marker" then
    return { with_columns(group, events, events:select "text = payload") }
  elseif #events == 0 then
    return {}
  end
  local parts = {}
  for _, name in events:where("name in $events", group):group("name"):rows() do
    local own = events:where("name == $name", { name = name })
    local found = own:select {}
    if #group.columns > 0 then
      found = fields.of(trace, own, name)
    end
    table.insert(parts, with_columns(group, own, found))
  end
  return parts
end

---@param flags string
---@return boolean # whether the event is from any interrupt
---@return boolean # and whether from a hard one
local function is_in_interrupt(flags)
  return flags:find "^..+[hHsSzZ]" ~= nil, flags:find "^..+[hHzZ]" ~= nil
end

---@param trace lutra.Trace
---@param group lutra.EventGroup
---@param sifted lutra.SiftedEvents
---@param none lutra.Table # no rows, but the columns of any event
---@return lutra.Table # as a lutra.EventReader gives
function payloads.read(trace, group, sifted, none)
  local parts = {}
  for _, sieve in ipairs(sieves.for_events(group.events)) do
    for _, part in ipairs(parts_of(trace, group, sieve, sifted(trace, sieve))) do
      table.insert(parts, part)
    end
  end
  local rows = parts[1] or with_columns(group, none, none:select {})
  if #parts > 1 then
    rows = rows:concat(table.unpack(parts, 2)):by_time()
  end
  if group.name == "wakeup" then
    return rows:map("flags", { "in_interrupt:bool", "in_hard_interrupt:bool" }, is_in_interrupt)
  end
  return rows
end

---@param trace lutra.Trace
---@param sifted lutra.SiftedEvents
---@return lutra.Table # ts, tid and name of the events that the user has added, of which there are some kinds
function payloads.instants(trace, sifted)
  local parts = {}
  for index, sieve in ipairs(sieves.for_events(rules.ADDED)) do
    local events = sifted(trace, sieve):where("name in $added", { added = rules.ADDED })
    parts[index] = events:select("ts", "tid", "name")
  end
  return parts[1]:concat(table.unpack(parts, 2))
end

---@param trace lutra.Trace
---@param name string # of an event that the user has added
---@return lutra.Table # ts, cpu, tid, pid, comm, and its fields
function payloads.added(trace, name)
  local events = trace.events:where("name == $name", { name = name })
  local found = events:select("_payload = payload"):match("_payload", rules.by_event[name])
  trace:report {
    kind = "unreadable_" .. name,
    message = "events left out because their payload is unreadable",
    rows = found:where "not rule",
  }
  return events
    :select("ts", "cpu", "tid", "pid", "comm")
    :beside(found)
    :where("rule")
    :drop("_payload", "rule")
end

---The fields of frequent events that are not written as key=value, under the kernel's names.
---@param _ lutra.Trace
---@param events lutra.Table # of one name
---@return lutra.Table?
---@return boolean?
function payloads.fields(_, events)
  local name = events:value "first(name)"
  local group = rules.by_event[name] and field_map.frequent[name]
  if not group or events:value("first(payload) or ''"):find "^[%w_]+=" then
    return nil
  end
  local found = events:select("payload"):match("payload", rules.by_event[name])
  local rows = found:select {}
  for _, column in ipairs(group.columns) do
    local values = found:select { [column.fields[1]] = source_of(column, found) }
    if values:value(("count(%s)"):format(column.fields[1])) > 0 then
      rows = rows:beside(values)
    end
  end
  return rows:drop "raw", found:value "count(rule)" == #found
end

return payloads
