-- The second pass, over only the events that are asked for: their fields as typed columns, or as text.
local column_name = require("lutra.formats.common.fields").column_name
local lutra = require "lutra"
local routines = require "lutra.formats.ctf.routines"
local sessions = require "lutra.formats.ctf.session"
local types = require "lutra.formats.ctf.types"

local fields = {}

---@class lutra.Trace
---@field _used_classes { routine: lutra.CtfRoutine, class: lutra.CtfClass }[]
---@field _payload_steps lutra.Steps

---A kernel declares over a thousand classes, and a trace has few of them.
---@param trace lutra.Trace
---@return { routine: lutra.CtfRoutine, class: lutra.CtfClass }[]
function fields.used_classes(trace)
  local used = {}
  for row, number in trace._walked.events:group("class"):rows "class" do
    used[row] = trace._walked.classes[number]
  end
  return used
end

---@param trace lutra.Trace
---@param columns (string|string[])[]
---@param request table # a lutra.CtfRequest, but for its classes
---@param is_wanted? fun(class: lutra.CtfClass): boolean
---@return lutra.Steps
local function steps_for(trace, columns, request, is_wanted)
  local spec, by_routine = { columns = columns }, {}
  for _, used in ipairs(trace._used_classes) do
    if not is_wanted or is_wanted(used.class) then
      by_routine[used.routine] = by_routine[used.routine] or {}
      table.insert(by_routine[used.routine], used.class)
    end
  end
  for number, routine in ipairs(trace._session.routines) do
    request.classes = by_routine[routine] or {}
    local _, refusal = types.try(function()
      local steps, refusals = routines.event(routine, request)
      spec[number] = steps
      return next(refusals) and sessions.refuse(trace, select(2, next(refusals)))
    end)
    if refusal then
      sessions.refuse(trace, refusal.cause)
    end
  end
  return lutra.steps(spec)
end

---Alignment counts from the start of a packet, which is the last one that starts before the event.
---@param trace lutra.Trace
---@param rows lutra.Table # events, with their `raw`
---@param steps lutra.Steps
---@return lutra.Table # a row for each, with only the columns of the steps
local function read(trace, rows, steps)
  local packets = trace._walked.packets:select("ts = origin", "origin", "routine"):drop "raw"
  local placed = rows:select("ts = position(raw)"):asof(packets):drop "ts"
  return placed:match("raw", steps, { prefix = "_" }):drop("origin", "routine")
end

---@param trace lutra.Trace
---@return lutra.Steps
function fields.payload_steps(trace)
  return steps_for(
    trace,
    { { "payload", "text" } },
    { payload = { write = true, keep = "payload" } }
  )
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # `payload`, as babeltrace spells it; but a float keeps all its digits
function fields.payloads(trace, rows)
  return read(trace, rows, trace._payload_steps):select "payload = _payload"
end

---@param column string
---@param type string # of that column
---@param member lutra.CtfMember
---@return lutra.CtfUse # which spells the member out, if that is the only way to make text of it
local function use_for(column, type, member)
  local is_text = member.type.kind == "string" or member.type.kind == "text"
  if type == "name" and not is_text then
    return { write = true, keep = column }
  end
  return { column = column }
end

---@param root? lutra.CtfType
---@param by_key table<string, any>
---@return boolean
local function has_any(root, by_key)
  for _, member in ipairs(root and root.members or {}) do
    if by_key[member.name] then
      return true
    end
  end
  return false
end

---@alias lutra.CtfColumn { name: string, type: string, keys: string[], unit?: lutra.Unit }

---@param trace lutra.Trace
---@param rows lutra.Table
---@param columns lutra.CtfColumn[]
---@param scope "payload"|"context"
---@return lutra.Table # a row for each, with only those columns
function fields.of(trace, rows, columns, scope)
  local described, by_key, named = {}, {}, {}
  for index, column in ipairs(columns) do
    described[index] = { "f" .. index, column.type }
    named[index] =
      { [column.name] = (column.unit and column.unit .. "(_f%d)" or "_f%d"):format(index) }
    for _, key in ipairs(column.keys) do
      by_key[key] = described[index]
    end
  end
  local use = {}
  function use.among(member)
    local column = by_key[member.name]
    return column and use_for(column[1], column[2], member)
  end
  local steps = steps_for(
    trace,
    described,
    { [scope == "payload" and scope or "contexts"] = use },
    function(class)
      return #rows > 0 and (scope ~= "payload" or has_any(class.payload, by_key))
    end
  )
  local found, result = read(trace, rows, steps), rows:select {}
  for _, definition in ipairs(named) do
    result = result:beside(found:select(definition))
  end
  return result
end

local MOST_COLUMNS = 64

---@param type lutra.CtfType
---@return string # of a column that holds every value of it
local function column_type(type)
  if type.kind == "integer" then
    return type.bits == 64 and not type.signed and "uint" or "int"
  end
  return type.kind == "float" and "float" or "name"
end

---@param used { routine: lutra.CtfRoutine, class: lutra.CtfClass }
---@param scope "payload"|"context"
---@return lutra.CtfMember[]
local function members_of(used, scope)
  local function listed(struct)
    return struct and struct.members or {}
  end
  if scope == "payload" then
    return listed(used.class.payload)
  end
  local common, own = listed(used.routine.stream.common), listed(used.class.context)
  return table.move(own, 1, #own, #common + 1, { table.unpack(common) })
end

---@param trace lutra.Trace
---@param names table<string, true>
---@param scope "payload"|"context"
---@return lutra.CtfColumn[] # one for each member of that scope in the events that have those names
---@return boolean # whether any is an enumeration, whose labels only the payload has
local function columns_of(trace, names, scope)
  local columns, by_name, has_labels = {}, {}, false
  for _, used in ipairs(trace._used_classes) do
    for _, member in ipairs(names[used.class.name] and members_of(used, scope) or {}) do
      local type, column = column_type(member.type), by_name[member.name]
      has_labels = has_labels or member.type.labels ~= nil
      if not column then
        by_name[member.name] =
          { name = column_name(member.name), type = type, keys = { member.name } }
        table.insert(columns, by_name[member.name])
      elseif column.type ~= type then
        column.type = "name"
      end
    end
  end
  return columns, has_labels
end

---@param trace lutra.Trace
---@param events lutra.Table
---@param scope "payload"|"context"
---@return lutra.Table # a row for each, with a column for each member of that scope
---@return boolean # whether those are all
function fields.all(trace, events, scope)
  local names = {}
  for _, name in events:group("name"):rows "name" do
    names[name] = true
  end
  local columns, has_labels = columns_of(trace, names, scope)
  if #columns == 0 then
    return events:select({}):drop "raw", true
  end
  local rows =
    fields.of(trace, events, table.move(columns, 1, math.min(#columns, MOST_COLUMNS), 1, {}), scope)
  for _, column in ipairs(rows:columns()) do
    local quoted = ("`%s`"):format(column.name)
    local fits_signed = column.type == "uint" and rows:value(("(max(%s) or 0)"):format(quoted)) >= 0
    rows = fits_signed and rows:with { [column.name] = ("scale(%s, 1, 1)"):format(quoted) } or rows
  end
  return rows:drop "raw", #columns <= MOST_COLUMNS and not has_labels
end

return fields
