-- The kinds of kernel event in a Perfetto trace, and how to read the fields of each.
local generic = require "lutra.formats.perfetto.generic"
local field_map = require "lutra.formats.common.field_map"
local lutra = require "lutra"
local packets = require "lutra.formats.perfetto.packets"
local sequences = require "lutra.formats.perfetto.sequences"
local states_of = require "lutra.formats.perfetto.states"

local kinds = {}

local LISTED = lutra.editable("formats/perfetto/events", {
  keys = "integer",
  values = {
    type = "string",
    check = function(text)
      local rest = text:gsub("^[%w_]+", ""):gsub(" [1-9]%d*:[%w_]+:[ius]%*?", "")
      return rest ~= "" and 'write a name and fields, as in "my_event 1:pid:i 2:comm:s"' or nil
    end,
  },
})

-- Events that have no number of their own get these.
kinds.COMPACT_SWITCH, kinds.COMPACT_WAKING = -1, -2
local MOST_FIELDS = 60

---@class lutra.NumberedField: lutra.EventField
---@field number integer
---@field type "int"|"uint"|"bytes"
---@field repeats? boolean

---@class lutra.Schema
---@field [integer] lutra.NumberedField
---@field name string
---@field by_name table<string, lutra.NumberedField>

---@param schema lutra.Schema
---@param number integer
---@param name string
---@param type "int"|"uint"|"bytes"
---@param repeats? boolean
local function add_field(schema, number, name, type, repeats)
  if #schema < MOST_FIELDS and number >= 1 and number < 1 << 29 and not schema.by_name[name] then
    local field = { number = number, name = name, type = type, repeats = repeats }
    field.is_text = type == "bytes" or repeats == true
    schema[#schema + 1], schema.by_name[name] = field, field
  end
end

local TYPES = { i = "int", u = "uint", s = "bytes" }

---@param text string # as in formats/perfetto/events
---@return lutra.Schema
local function listed_schema(text)
  local schema = { name = text:match "^%S+", by_name = {} }
  for number, name, type, star in text:gmatch " (%d+):([%w_]+):(%a)(%*?)" do
    add_field(schema, math.tointeger(number) or 0, name, TYPES[type], star == "*")
  end
  return schema
end

local DESCRIPTOR = lutra.protobuf {
  { "id", "int", "11.1" },
  { "name", "bytes", "11.2.1" },
  { "message", "bytes", "11.2" },
}
local DESCRIBED_FIELD = lutra.protobuf {
  { "field", "bytes", "2.1" },
  { "number", "int", "2.3" },
  { "type", "int", "2.5" },
}

-- Of protobuf's own numbers for types.
local DESCRIBED_TYPES = { [4] = "uint", [13] = "uint", [9] = "bytes", [12] = "bytes" }

---A newer recorder describes the events that it has no numbers for.
---@param trace lutra.Trace
---@return table<integer, lutra.Schema>
function kinds.described(trace)
  local described = packets
    .exploded(trace, trace._bundles:select "bundle", "bundle", DESCRIPTOR)
    :where("id and name")
    :group("id", { "name = first(name)", "message = first(message)" })
  local schemas = {}
  for _, id, name in described:rows("id", "name") do
    schemas[id] = { name = name, by_name = {} }
  end
  local fields =
    packets.exploded(trace, described, "message", DESCRIBED_FIELD):where "field and number"
  for _, id, number, name, type in fields:rows("id", "number", "field", "type") do
    add_field(schemas[id], number, name, DESCRIBED_TYPES[type] or "int")
  end
  return schemas
end

---@param rows lutra.Table # events
---@param id integer
---@param field lutra.NumberedField # that repeats
---@param column string
---@return lutra.Table # with its values, as one text
local function with_repeated(rows, id, field, column)
  local numbered =
    rows:select("place = row()"):match("raw", lutra.protobuf { { "body", "bytes", id } })
  local values = numbered:explode("body", lutra.protobuf { { "value", field.type, field.number } })
  local texts = values:group("place", column .. " = concat(value, ',')")
  return rows:beside(numbered:join(texts, "place"):select(column))
end

---A field that is absent is 0, or empty. Those that the models read are all signed.
---@param id integer
---@param schema lutra.Schema
---@param rows lutra.Table
---@param columns table<string, string>
---@return lutra.Table
local function with_fields(id, schema, rows, columns)
  local message = {}
  for column, name in pairs(columns) do
    local field = schema.by_name[name]
    local type = field.type == "uint" and field_map.group_of(schema.name) and "int" or field.type
    if field.repeats then
      rows = with_repeated(rows, id, field, column)
    else
      message[#message + 1] = { column, type, id .. "." .. field.number }
    end
  end
  rows = message[1] and rows:match("raw", lutra.protobuf(message)) or rows
  for _, field in ipairs(message) do
    if #rows:where(field[1] .. " == nil") > 0 then
      rows = rows:with(
        ("%s = %s or not damaged and %s"):format(
          field[1],
          field[1],
          field[2] == "bytes" and "''" or 0
        )
      )
    end
  end
  return rows
end

local SAMPLE = 1000 -- events, which mostly show all the fields

---Kernels differ in which fields an event has, and a schema lists them all.
---@param id integer
---@param schema lutra.Schema
---@param events lutra.Table
---@return lutra.NumberedField[] # those that any of the events has
local function fields_in_use(id, schema, events)
  local is_used = {}
  for _, rows in ipairs { events:head(SAMPLE), events } do
    local message = {}
    for index, field in ipairs(schema) do
      if not (is_used[index] or field.repeats) then
        table.insert(message, { "f" .. index, field.type, id .. "." .. field.number })
      end
    end
    local read = message[1] and rows:match("raw", lutra.protobuf(message))
    for index in ipairs(schema) do
      local column = "f" .. index
      is_used[index] = is_used[index]
        or read and read:has(column) and read:value(("count(%s)"):format(column)) > 0
    end
  end
  local used = {}
  for index, field in ipairs(schema) do
    used[#used + 1] = (field.repeats or is_used[index]) and field or nil
  end
  return used
end

local BODY = lutra.protobuf { { "body", "which_bytes" } }

---@param trace lutra.Trace
---@param id integer
---@return lutra.EventKind # but for `events`
local function numbered_kind(trace, id)
  local schema = LISTED[id] and listed_schema(LISTED[id]) or trace._described[id]
  local kind = { id = id, name = schema and schema.name or tostring(id) }
  local group, fields = field_map.group_of(kind.name), nil
  function kind.fields()
    fields = fields
      or group and group.name ~= "marker" and schema
      or fields_in_use(id, schema or {}, kind.events())
    return fields
  end
  kind.declared = kind.name == "print" and schema or nil
  function kind.read(rows, columns)
    return with_fields(id, schema, rows, columns)
  end
  kind.payloads = not schema
      and function(rows)
        return lutra.template("{body|hexdump}"):each(rows:match("raw", BODY), "payload")
      end
    or nil
  return kind
end

---@param id integer
---@param name string
---@param events lutra.Table # with a column for each field
---@param names string # of the fields
---@return lutra.EventKind
local function compact_kind(id, name, events, names)
  local fields = {}
  for field in names:gmatch "%S+" do
    fields[#fields + 1] = { name = field, is_text = field:find "comm$" ~= nil }
  end
  local own = events:with(
    { "kind = $id", "is_partial = not tid", "has_fields = true" },
    { id = id }
  )
  return {
    id = id,
    name = name,
    events = function()
      return own
    end,
    fields = function()
      return fields
    end,
    read = function(rows, columns)
      local whole = rows:has "has_fields" and rows
        or rows:select("at = position(raw)"):join(own:with "at = position(raw)", "at")
      return rows:beside(whole:select { "is_partial" }):beside(whole:select(columns))
    end,
  }
end

local SYSTEM = lutra.protobuf { { "release", "bytes", "1.3" } }

---A blocked thread's `caller` is the number of an interned symbol, which the trace may lack; or else an address.
---@param trace lutra.Trace
---@param rows lutra.Table
---@return lutra.Table
local function with_functions(trace, rows)
  local named = rows
    :select("ts = position(raw)", "id = caller_address")
    :asof(trace._bundles:select("ts = position(raw)", "generation"))
    :join(sequences.interned(trace, sequences.KERNEL_SYMBOLS), { "generation", "id" })
  return rows:beside(
    named
      :beside(lutra.template("0x{id|hex}"):each(named, "address"))
      :select "caller = text or id >> 32 ~= 0 and address"
  )
end

---The recorder packs a device's number as the C library's makedev does.
---@param number integer
---@return string
local function device_of(number)
  local major = number >> 8 & 0xfff | number >> 32 & 0xfffff000
  local minor = number & 0xff | number >> 12 & 0xffffff00
  return ("%d,%d"):format(major, minor)
end

---@param trace lutra.Trace
---@return lutra.EventKind[]
function kinds.all(trace)
  local events, all = trace._kernel_events, {}
  for _, id in events.plain:group("kind"):sort("kind"):rows() do
    local kind = events.generic[id] and generic.kind(id, events.generic[id])
      or numbered_kind(trace, id)
    function kind.events()
      return events.plain:where("kind == $id", kind):select("ts", "cpu", "tid", "kind", "flags")
    end
    all[#all + 1] = kind
  end
  local switch = "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio"
  local waking = "comm pid prio target_cpu"
  all[#all + 1] = #events.switches > 0
      and compact_kind(kinds.COMPACT_SWITCH, "sched_switch", events.switches, switch)
    or nil
  all[#all + 1] = #events.wakings > 0
      and compact_kind(kinds.COMPACT_WAKING, "sched_waking", events.wakings, waking)
    or nil
  local state_of =
    states_of(packets.matched(trace, trace._others, "system", SYSTEM):value "first(release)")
  for _, kind in ipairs(all) do
    kind.state_of, kind.device_of = state_of, device_of
    function kind.with_functions(rows)
      return with_functions(trace, rows)
    end
  end
  return all
end

return kinds
