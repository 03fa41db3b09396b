-- The typed fields of events in text, from their payloads.
local field_map = require "lutra.formats.common.field_map"
local fields = require "lutra.formats.common.fields"
local rules = require "lutra.formats.ftrace.rules"
local scan = require "lutra.formats.ftrace.scan"

local payloads = {}

---Whether a payload fails its event's rule. An event with no rule gives nothing to tell by.
---@param name string
---@param payload string
---@return boolean
function payloads.is_cut(name, payload)
  return rules[name] ~= nil and not rules[name]:parse(payload)
end

local MARKER = field_map.groups.marker

---Whether lutra knows that such events have one line.
---@param name string
---@return boolean
function payloads.is_known(name)
  return rules[name] ~= nil or field_map.group_of(name) == MARKER
end

---The events that the user has added, and that get tables of their own.
---@type string[]
payloads.ADDED = {}
for name in pairs(rules) do
  if not field_map.frequent[name] then
    table.insert(payloads.ADDED, name)
  end
end
table.sort(payloads.ADDED)

-- The fields of the line that each group needs.
local KEPT = {
  switch = { "ts", "name", "cpu", "tid", "comm" },
  wakeup = { "ts", "name", "cpu", "tid", "flags" },
  blocked_reason = { "ts", "name" },
  power = { "ts", "name" },
  marker = { "ts", "name", "tid", "payload" },
}
local KEPT_OTHERWISE = { "ts", "name", "cpu", "tid", "flags", "payload" }

---By an event's name. The frequent events of a group that are written alike share one, which reads their fields
---during the scan.
---@type table<string, lutra.Sieve>
local sieves = {}

---@param names string[]
---@param group? lutra.EventGroup
local function add_sieves(names, group)
  local by_rule = {}
  for _, name in ipairs(names) do
    if not sieves[name] then
      local rule = field_map.frequent[name] and rules[name] or false
      local keep = (rule or group == MARKER) and KEPT[assert(group).name] or KEPT_OTHERWISE
      by_rule[rule] = by_rule[rule]
        or { when = {}, keep = keep, match = rule and { "payload", rule } or nil }
      sieves[name] = by_rule[rule]
      table.insert(by_rule[rule].when, name)
    end
  end
end

for name in pairs(KEPT) do
  add_sieves(field_map.groups[name].events, field_map.groups[name])
end
for _, group in pairs(field_map.groups) do
  add_sieves(group.events, group)
end
add_sieves(payloads.ADDED)

---@param ... string[] # events' names
---@return lutra.Sieve[] # that take them
function payloads.sieves_for(...)
  local found, is_found = {}, {}
  for _, names in ipairs { ... } do
    for _, name in ipairs(names) do
      if not is_found[sieves[name]] then
        table.insert(found, sieves[name])
        is_found[sieves[name]] = true
      end
    end
  end
  return found
end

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
---@return lutra.Table[]
local function taken_by(trace, group, sieve)
  local events = scan.events(trace, sieve)
  if sieve.match then
    return { with_columns(group, events, events:drop(table.unpack(sieve.keep))) }
  elseif group == MARKER then
    return { with_columns(group, events, events:select "text = payload") }
  end
  local parts = {}
  for _, name in events:where("name in $events", group):group("name"):rows() do
    local own = events:where("name == $name", { name = name })
    local found = #group.columns > 0 and fields.of(trace, own, name) or own:select {}
    table.insert(parts, with_columns(group, own, found))
  end
  return parts
end

---@param flags string
---@return boolean
local function is_in_interrupt(flags)
  return flags:find "^..+[hHsSzZ]" ~= nil
end

---@type lutra.EventReader
function payloads.read(trace, group)
  local parts = {}
  for _, sieve in ipairs(payloads.sieves_for(group.events)) do
    for _, part in ipairs(taken_by(trace, group, sieve)) do
      table.insert(parts, part)
    end
  end
  local none = trace._scan.events:head(0)
  local rows = parts[1] or with_columns(group, none, none:select {})
  if #parts > 1 then
    rows = rows:concat(table.unpack(parts, 2)):by_time()
  end
  return group.name == "wakeup" and rows:map("flags", "in_interrupt:bool", is_in_interrupt) or rows
end

---@param trace lutra.Trace
---@return lutra.Table # ts, tid and name of the events that the user has added
function payloads.instants(trace)
  local rows = trace._scan.events:head(0):select("ts", "tid", "name")
  for _, sieve in ipairs(payloads.sieves_for(payloads.ADDED)) do
    rows = rows:concat(
      scan.events(trace, sieve):where("name in $ADDED", payloads):select("ts", "tid", "name")
    )
  end
  return rows
end

---@param trace lutra.Trace
---@param name string # of such an event
---@return lutra.Table # ts, cpu, tid, pid, comm, and its fields
function payloads.added(trace, name)
  local events = trace.events:where("name == $name", { name = name })
  local found = events:select("_payload = payload"):match("_payload", rules[name])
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
  local group = rules[name or ""] and field_map.frequent[name]
  if not group or events:value("first(payload) or ''"):find "^[%w_]+=" then
    return nil
  end
  local found = events:select("payload"):match("payload", rules[name])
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
