-- One event's rows, with a column for each field.
local fields = require "lutra.formats.common.fields"
local lutra = require "lutra"

local events = {}

-- The event's own columns that are shown even if they are empty.
local ALWAYS = { ts = true, cpu = true, tid = true, pid = true, comm = true, name = true }

---A field never hides one of the event's own columns: it gets a prefix.
---@param trace lutra.Trace
---@param rows lutra.Table
---@param found lutra.Table # their fields
---@return lutra.Table
local function with_fields(trace, rows, found)
  local function is_taken(name)
    return ALWAYS[name] or trace.events:has(name) or rows:has(name)
  end
  for _, column in ipairs(found:columns()) do
    local name = column.name
    while is_taken(name) or (name ~= column.name and found:has(name)) do
      name = "field_" .. name
    end
    rows = rows:beside(found:select { [name] = ("`%s`"):format(column.name) })
  end
  return rows
end

---@param rows lutra.Table
---@return boolean # whether their `args` are JSON objects, which lie in the input
local function has_json(rows)
  local is_in_input = rows:has "args" and rows:select("args"):columns()[1].type == "text"
  return is_in_input and rows:value("first(args) or ''"):find '^{%s*["}]' ~= nil
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # without the columns that this event never fills
local function without_empty(trace, rows)
  local has_typed_fields = trace:fields_of(rows:head(0)) ~= nil
  for _, column in ipairs(rows:columns()) do
    local is_kept = ALWAYS[column.name] or (column.name == "payload" and has_typed_fields)
    if not is_kept and rows:value(("count(`%s` ~= nil)"):format(column.name)) == 0 then
      rows = rows:drop(column.name)
    end
  end
  return rows
end

---@param trace lutra.Trace # one file
---@param rows lutra.Table # its events of one name
---@param name string
---@return lutra.Table
local function parsed(trace, rows, name)
  rows = without_empty(trace, rows)
  local source, found, is_whole
  if rows:has "payload" then
    source, found, is_whole = "payload", fields.of(trace, rows, name)
  elseif has_json(rows) then
    source, found, is_whole = "args", fields.of_json(rows)
  else
    return rows
  end
  rows = with_fields(trace, rows, found)
  if is_whole then
    return rows:drop(source)
  end
  return rows
end

---@param trace lutra.Trace
---@param name string # with or without its provider, as in "pocl_trace:run"
---@return lutra.Table # `payload` or `args` stays only if it holds more than the fields do
function events.named(trace, name)
  trace:need "events"
  local found = trace:by_file(function(file)
    if not (file:has "events" and file.events:has "name") then
      return nil
    end
    local rows = file.events:where("name == $name", { name = name })
    if #rows == 0 then
      rows = file.events:where("ends(name, $suffix)", { suffix = ":" .. name })
    end
    if #rows > 0 then
      return parsed(file, rows, name)
    end
  end)
  return trace:need(
    found,
    ("event '%s'"):format(lutra.show(name)),
    "lutra events lists those that it has"
  )
end

return events
