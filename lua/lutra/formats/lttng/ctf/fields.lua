-- The second pass, over only the events that are asked for: their fields as typed columns, or as text.
local column_name = require("lutra.formats.common.fields").column_name
local first_pass = require "lutra.formats.lttng.ctf.events"
local lutra = require "lutra"
local decoders = require "lutra.formats.lttng.ctf.decoders"
local sessions = require "lutra.formats.lttng.ctf.session"
local types = require "lutra.formats.lttng.ctf.types"

local fields = {}

---A kernel declares over a thousand classes, and a trace has few of them.
---@type fun(trace: lutra.Trace): lutra.CtfEventClass[]
local used_classes = lutra.cached(function(trace)
  local found, used = first_pass(trace), {}
  for row, number in found.events:group("class"):rows "class" do
    used[row] = found.classes[number]
  end
  return used
end)

---@param trace lutra.Trace
---@param columns (string|string[])[]
---@param request lutra.CtfRequest # its classes are filled in here
---@param is_wanted? fun(class: lutra.CtfClass): boolean
---@return lutra.Steps
local function steps_for(trace, columns, request, is_wanted)
  local spec, by_decoder = { columns = columns }, {}
  for _, used in ipairs(used_classes(trace)) do
    if not is_wanted or is_wanted(used.class) then
      by_decoder[used.decoder] = by_decoder[used.decoder] or {}
      table.insert(by_decoder[used.decoder], used.class)
    end
  end
  for number, decoder in ipairs(sessions.of(trace).decoders) do
    request.classes = by_decoder[decoder] or {}
    local _, refusal = types.try(function()
      local steps, refusals = decoders.event(decoder, request)
      spec[number] = steps
      local _, cause = next(refusals)
      if cause then
        sessions.refuse(trace, cause)
      end
      return true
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
  local packets = first_pass(trace).packets:select("ts = origin", "origin", "routine"):drop "raw"
  local placed = rows:select("ts = position(raw)"):asof(packets):drop "ts"
  return placed:match("raw", steps, { prefix = "_" }):drop("origin", "routine")
end

---@type fun(trace: lutra.Trace): lutra.Steps
local payload_steps = lutra.cached(function(trace)
  return steps_for(
    trace,
    { { "payload", "text" } },
    { payload = { write = true, keep = "payload" } }
  )
end)

---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table # `payload`, as babeltrace prints it; but a float keeps all its digits
function fields.payloads(trace, rows)
  return read(trace, rows, payload_steps(trace)):select "payload = _payload"
end

---@param column string
---@param type string # of that column
---@param member lutra.CtfMember
---@return lutra.CtfUse # which prints the member, if that is the only way to make text of it
local function use_for(column, type, member)
  local is_text = member.type.kind == "string" or member.type.kind == "text"
  if type == "name" and not is_text then
    return { write = true, keep = column }
  end
  return { column = column }
end

---@param struct? lutra.CtfType
---@return lutra.CtfMember[]
local function members_in(struct)
  if not struct then
    return {}
  end
  return struct.members or {}
end

---@param root? lutra.CtfType
---@param by_key table<string, any>
---@return boolean
local function has_any(root, by_key)
  for _, member in ipairs(members_in(root)) do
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
  local described, by_key = {}, {}
  for index, column in ipairs(columns) do
    described[index] = { "f" .. index, column.type }
    for _, key in ipairs(column.keys) do
      by_key[key] = described[index]
    end
  end
  local use = {}
  function use.among(member)
    local column = by_key[member.name]
    if column then
      return use_for(column[1], column[2], member)
    end
  end
  local request = { contexts = use }
  if scope == "payload" then
    request = { payload = use }
  end
  local steps = steps_for(trace, described, request, function(class)
    return #rows > 0 and (scope ~= "payload" or has_any(class.payload, by_key))
  end)
  local found, result = read(trace, rows, steps), rows:select {}
  for index, column in ipairs(columns) do
    local value = "_f" .. index
    if column.unit then
      value = ("%s(%s)"):format(column.unit, value)
    end
    result = result:beside(found:select { [column.name] = value })
  end
  return result
end

local MOST_COLUMNS = 64

---@param type lutra.CtfType
---@return string # of a column that holds every value of it
local function column_type(type)
  if type.kind == "integer" and type.bits == 64 and not type.signed then
    return "uint"
  elseif type.kind == "integer" then
    return "int"
  elseif type.kind == "float" then
    return "float"
  end
  return "name"
end

---@param used lutra.CtfEventClass
---@param scope "payload"|"context"
---@return lutra.CtfMember[]
local function members_of(used, scope)
  if scope == "payload" then
    return members_in(used.class.payload)
  end
  local common, own = members_in(used.decoder.stream.common), members_in(used.class.context)
  return table.move(own, 1, #own, #common + 1, { table.unpack(common) })
end

---@param trace lutra.Trace
---@param events lutra.Table
---@return lutra.CtfEventClass[] # those that have the name of any of the events
local function classes_of(trace, events)
  local names = {}
  for _, name in events:group("name"):rows "name" do
    names[name] = true
  end
  local classes = {}
  for _, used in ipairs(used_classes(trace)) do
    if names[used.class.name] then
      table.insert(classes, used)
    end
  end
  return classes
end

---@param classes lutra.CtfEventClass[]
---@param scope "payload"|"context"
---@return lutra.CtfColumn[] # one for each member of that scope
---@return boolean # whether any is an enumeration, whose labels only the payload has
local function columns_of(classes, scope)
  local columns, by_name, has_labels = {}, {}, false
  for _, used in ipairs(classes) do
    for _, member in ipairs(members_of(used, scope)) do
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
  local columns, has_labels = columns_of(classes_of(trace, events), scope)
  if #columns == 0 then
    return events:select({}):drop "raw", true
  end
  local rows =
    fields.of(trace, events, table.move(columns, 1, math.min(#columns, MOST_COLUMNS), 1, {}), scope)
  for _, column in ipairs(rows:columns()) do
    local quoted = ("`%s`"):format(column.name)
    -- An unsigned column whose values all fit becomes signed, as in text. `scale` gives a signed integer.
    if column.type == "uint" and rows:value(("max(%s) or 0"):format(quoted)) >= 0 then
      rows = rows:with { [column.name] = ("scale(%s, 1, 1)"):format(quoted) }
    end
  end
  return rows:drop "raw", #columns <= MOST_COLUMNS and not has_labels
end

return fields
