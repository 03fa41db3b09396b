-- The kinds of kernel event in a Perfetto trace. An event is stored in one of four ways: as a message with a schema,
-- as a message that lutra does not know, as a generic event that names its own fields, or in compact arrays.
local generic = require "lutra.formats.perfetto.generic"
local lutra = require "lutra"
local numbered = require "lutra.formats.common.protobuf.kinds"
local packets = require "lutra.formats.perfetto.packets"
local schemas = require "lutra.formats.perfetto.schemas"
local sequences = require "lutra.formats.perfetto.sequences"
local state_numbers = require "lutra.models.kernel.state_numbers"

local kinds = {}

---@param trace lutra.Trace
---@param bundles lutra.Table
---@param all lutra.KernelEvents
---@return lutra.EventKind[] # of those that are messages
local function plain_kinds(trace, bundles, all)
  local found = {}
  local described ---@type table<integer, lutra.Schema>? # read only if some event is not listed
  for index, id in all.plain:group("kind"):sort("kind"):rows() do
    local function events()
      return all.plain:where("kind == $id", { id = id }):select("ts", "cpu", "tid", "kind", "flags")
    end
    local schema = schemas.listed(id)
    if not schema and not all.generic[id] then
      described = described or schemas.described(trace, bundles)
      schema = described[id]
    end
    if all.generic[id] then
      found[index] = generic.kind(id, all.generic[id], events)
    elseif schema then
      found[index] = numbered.with_schema(schema, events)
    else
      found[index] = numbered.unknown(id, events)
    end
  end
  return found
end

---Compact events have no number of their own, so they get these.
---@alias lutra.CompactKind { id: integer, name: string, fields: string[] }

local COMPACT_SWITCH = {
  id = -1,
  name = "sched_switch",
  fields = {
    "prev_comm",
    "prev_pid",
    "prev_prio",
    "prev_state",
    "next_comm",
    "next_pid",
    "next_prio",
  },
}
local COMPACT_WAKING =
  { id = -2, name = "sched_waking", fields = { "comm", "pid", "prio", "target_cpu" } }

---@param compact lutra.CompactKind
---@param events lutra.Table # with a column for each field
---@return lutra.EventKind
local function compact_kind(compact, events)
  local fields = {}
  for index, name in ipairs(compact.fields) do
    fields[index] = { name = name, is_text = name:find "comm$" ~= nil }
  end
  local own = events:with({ "kind = $id", "is_partial = not tid", "has_fields = true" }, compact)
  -- Rows of the table `events` are found by their place in the file, once for all their fields.
  local found = setmetatable({}, { __mode = "k" })
  local function with_fields(rows)
    if rows:has "has_fields" then
      return rows
    end
    found[rows] = found[rows]
      or rows:select("at = position(raw)"):join(own:with "at = position(raw)", "at")
    return found[rows]
  end
  return {
    id = compact.id,
    name = compact.name,
    events = function()
      return own
    end,
    fields = function()
      return fields
    end,
    read = function(rows, columns)
      local whole = with_fields(rows)
      return rows:beside(whole:select "is_partial"):beside(whole:select(columns))
    end,
  }
end

---A blocked thread's `caller` is the number of an interned symbol, which the trace may lack; or else an address.
---@param trace lutra.Trace
---@param file lutra.PerfettoFile
---@param rows lutra.Table # with that as `caller_address`
---@return lutra.Table # with `caller`
local function with_functions(trace, file, rows)
  local symbols = sequences.interned(trace, file.others, sequences.KERNEL_SYMBOLS)
  local named = rows
    :select("ts = position(raw)", "id = caller_address")
    :asof(file.bundles:select("ts = position(raw)", "generation"))
    :join(symbols, { "generation", "id" })
  local callers = named
    :beside(lutra.template("0x{id|hex}"):each(named, "address"))
    :select "caller = if text then text elseif id >> 32 ~= 0 then address end"
  return rows:beside(callers)
end

---The recorder packs a device's number as the C library's makedev does.
---@param number integer
---@return string
local function device_of(number)
  local major = ((number >> 8) & 0xfff) | ((number >> 32) & 0xfffff000)
  local minor = (number & 0xff) | ((number >> 12) & 0xffffff00)
  return ("%d,%d"):format(major, minor)
end

local SYSTEM = lutra.protobuf { { "release", "bytes", "1.3" }, { "architecture", "bytes", "1.4" } }

---@param file lutra.PerfettoFile
---@return lutra.Table # the kernel's `release` and `architecture`, for each packet that tells of the system
function kinds.system(file)
  return file.others:where("system"):match("system", SYSTEM)
end

---@param trace lutra.Trace
---@param file lutra.PerfettoFile
---@param events lutra.KernelEvents
---@return lutra.EventKind[]
function kinds.all(trace, file, events)
  local all = plain_kinds(trace, file.bundles, events)
  if #events.switches > 0 then
    table.insert(all, compact_kind(COMPACT_SWITCH, events.switches))
  end
  if #events.wakings > 0 then
    table.insert(all, compact_kind(COMPACT_WAKING, events.wakings))
  end
  local release = packets.matched(trace, file.others, "system", SYSTEM):value "first(release)"
  local state_of = state_numbers.of_linux(release or "")
  for _, kind in ipairs(all) do
    kind.state_of, kind.device_of = state_of, device_of
    function kind.with_functions(rows)
      return with_functions(trace, file, rows)
    end
  end
  return all
end

---@param events lutra.KernelEvents
---@return lutra.Table[] # that hold them all: ts, cpu, tid, kind, flags
function kinds.heads(events)
  return {
    events.plain:select("ts", "cpu", "tid", "kind", "flags"),
    events.switches:select({ "ts", "cpu", "tid", "kind = $id" }, COMPACT_SWITCH),
    events.wakings:select({ "ts", "cpu", "tid", "kind = $id", "flags" }, COMPACT_WAKING),
  }
end

return kinds
