local fields = require "lutra.formats.common.fields"
local ids = require "lutra.layouts.ids"
local lutra = require "lutra"

-- The event's own columns that are shown even if they are empty.
local ALWAYS = { ts = true, cpu = true, tid = true, pid = true, comm = true, name = true }

---A field never hides one of the event's own columns: it gets a prefix.
---@param trace lutra.Trace
---@param events lutra.Table
---@param found lutra.Table # their fields
---@return lutra.Table
local function with_fields(trace, events, found)
  local rows = events
  for _, column in ipairs(found:columns()) do
    local name = column.name
    while
      trace.events:has(name)
      or rows:has(name)
      or ALWAYS[name]
      or name ~= column.name and found:has(name)
    do
      name = "field_" .. name
    end
    rows = rows:beside(found:select { [name] = ("`%s`"):format(column.name) })
  end
  return rows
end

---@param events lutra.Table
---@return boolean # whether their `args` are JSON objects, which lie in the input
local function has_json(events)
  local is_in_input = events:has "args" and events:select("args"):columns()[1].type == "text"
  return is_in_input and events:value("first(args) or ''"):find '^{%s*["}]' ~= nil
end

---@param trace lutra.Trace
---@param name string
---@return lutra.Table # `payload` stays only if it holds more than the fields do
local function events_called(trace, name)
  local events = trace.events:where("name == $name", { name = name })
  if #events == 0 then
    events = trace.events:where("ends(name, $suffix)", { suffix = ":" .. name })
  end
  trace:need(
    events,
    ("event '%s'"):format(lutra.show(name)),
    "lutra events lists those that it has"
  )
  local typed = trace:fields_of(events:head(0))
  for _, column in ipairs(events:columns()) do
    local is_empty = not ALWAYS[column.name]
      and not (column.name == "payload" and typed)
      and events:value(("count(`%s` ~= nil)"):format(column.name)) == 0
    events = is_empty and events:drop(column.name) or events
  end
  if not events:has "payload" and has_json(events) then
    local found, is_whole = fields.of_json(events)
    local rows = with_fields(trace, events, found)
    return is_whole and rows:drop "args" or rows
  elseif not events:has "payload" then
    return events
  end
  local found, is_whole = fields.of(trace, events, name)
  local rows = with_fields(trace, events, found)
  return is_whole and rows:drop "payload" or rows
end

return lutra.command {
  summary = "A trace's events and their counts, or one event's rows with a column for each field",
  group = "contents",
  description = "A field that has the name of one of the event's own columns is called field_NAME. "
    .. "--by counts the events by those columns.",
  common = { "from", "to", "where", "process", "thread", "by", "sort", top = 0 },
  options = {
    { "name", help = "the event, such as sched_switch" },
  },
  run = function(trace, options)
    trace:need("events", "events", "lutra table lists the tables that it has")
    if not trace.events:has "name" then
      lutra.fail(trace.name .. " has events with no names; lutra table prints them")
    end
    local all = options.name and events_called(trace, options.name) or trace.events
    local rows = trace:narrow(trace:owned_by(all, options), options)
    if options.by or not options.name then
      local counts = rows:group(options.by or "name", "count = count()")
      return counts:sort("-count", counts:columns()[1].name):arranged(options):top(options.top)
    end
    rows = rows:arranged(options)
    return rows:top(options.top),
      function(file)
        ids.shown(trace, rows:drop("name"):top(options.top)):write(file)
      end
  end,
}
