-- The steps that read a packet's headers, and those that read an event.
local new_walk = require "lutra.formats.ctf.flatten"
local types = require "lutra.formats.ctf.types"

local routines = {}

-- Registers.
local VALUE, ID, SIZE, CONTENT = 2, 3, 4, 5
local RESERVED = CONTENT

routines.MAGIC = 0xc1fc1fc1

---@param metadata lutra.CtfMetadata
---@param member lutra.CtfMember
---@return string? # what it means in a header; only the CPU has no role in CTF 2
function routines.role_of(metadata, member)
  if metadata.has_roles then
    return member.type.role or member.name == "cpu_id" and member.name or nil
  end
  return member.name
end

---@param steps lutra.BitStep[] # which gains them
---@param bits integer
---@param big? boolean
---@param value integer # that must come next
local function add_check(steps, bits, big, value)
  table.insert(steps, { "integer", bits, big = big, to = VALUE })
  table.insert(steps, { "choose", VALUE, cases = { { value, value, {} } } })
end

---@class lutra.CtfPacketLayout
---@field steps lutra.BitStep[]
---@field signature string # the bytes that start every packet; empty if there are none

---@param metadata lutra.CtfMetadata
---@param layout lutra.CtfPacketLayout # which gains its signature
---@return lutra.CtfChooser
local function packet_header_uses(metadata, layout)
  local place = 0
  return function(member)
    local role, type, steps = routines.role_of(metadata, member), member.type, {}
    place = place + 1
    if role == "magic" and type.kind == "integer" and type.bits == 32 then
      local big = type.big or type.big == nil and metadata.big
      layout.signature = place == 1 and (big and ">I4" or "<I4"):pack(routines.MAGIC) or ""
      add_check(steps, 32, big, routines.MAGIC)
      return { steps = steps }
    elseif
      role == "uuid"
      and metadata.uuid
      and type.length == 16
      and (type.element or {}).bits == 8
    then
      layout.signature = layout.signature
        .. (place == 2 and layout.signature ~= "" and metadata.uuid or "")
      add_check(steps, 64, true, ((">i8"):unpack(metadata.uuid, 1)))
      add_check(steps, 64, true, ((">i8"):unpack(metadata.uuid, 9)))
      return { steps = steps }
    end
    return role == "stream_id" and { to = ID }
      or role == "stream_instance_id" and { column = "instance" }
      or nil
  end
end

routines.PACKET_COLUMNS = {
  { "routine", "id" },
  "instance",
  "clock",
  "content",
  "size",
  "sequence",
  "discarded",
  { "cpu", "id" },
  "from",
}

local PACKET_USES = {
  timestamp_begin = { column = "clock" },
  content_size = { column = "content", to = CONTENT },
  packet_size = { column = "size", to = SIZE },
  packet_seq_num = { column = "sequence" },
  events_discarded = { column = "discarded" },
  cpu_id = { column = "cpu" },
}

---A stream of one trace, as a session knows it.
---@class lutra.CtfRoutine
---@field number integer # in the session
---@field metadata lutra.CtfMetadata
---@field stream lutra.CtfStream
---@field widths table<string, integer> # the bits of each field that has a role; of several, the most

---@param walk lutra.CtfWalk # after the packet's header
---@param routine lutra.CtfRoutine
---@return lutra.BitStep[]
local function packet_context(walk, routine)
  local widths = routine.widths
  walk:add { "set", routine.number, column = "routine" }
  walk:scope("packet", routine.stream.packet, {
    among = function(member)
      local role = routines.role_of(routine.metadata, member)
      role = role == "timestamp" and "timestamp_begin" or role
      if role and PACKET_USES[role] and member.type.kind == "integer" then
        widths[role] = member.type.bits
        return PACKET_USES[role]
      end
    end,
  })
  walk:add { "place", column = "from" }
  if not (widths.packet_size or widths.content_size) then
    walk:add { "set", math.maxinteger & ~7, to = SIZE } -- the file is one packet
  end
  walk:add { "seek", widths.content_size and not widths.packet_size and CONTENT or SIZE }
  return walk:finish()
end

---@param metadata lutra.CtfMetadata
---@param own lutra.CtfRoutine[] # one for each of its streams
---@return lutra.CtfPacketLayout # whose steps give the PACKET_COLUMNS, and pass the whole packet
function routines.packet(metadata, own)
  local walk, layout = new_walk(metadata, RESERVED), { signature = "" }
  walk:add { "restart" }
  walk:add { "set", #own == 1 and own[1].stream.id or 0, to = ID }
  walk:scope("packet_header", metadata.header, { among = packet_header_uses(metadata, layout) })
  local cases = {}
  for index, routine in ipairs(own) do
    cases[index] = { routine.stream.id, routine.stream.id, packet_context(walk:branch(), routine) }
  end
  walk:add { "choose", ID, cases = cases }
  layout.steps = walk:finish()
  return layout
end

---The last id in a header counts, however deep it lies.
---@param routine lutra.CtfRoutine
---@return lutra.CtfUse
local function header_use(routine)
  local use, widths = {}, routine.widths
  function use.among(member)
    local role, type = routines.role_of(routine.metadata, member), member.type
    if type.kind ~= "integer" then
      return use
    elseif role == "timestamp" or type.clock then
      widths.timestamp = math.max(widths.timestamp or 0, type.bits)
      return { clock = true }
    end
    return role == "id" and { to = ID } or nil
  end
  return use
end

---What to take from the events of a stream.
---@class lutra.CtfRequest
---@field classes lutra.CtfClass[] # of the stream; no other is read
---@field contexts? lutra.CtfUse
---@field payload? lutra.CtfUse
---@field before? fun(class: lutra.CtfClass): lutra.BitStep # a step to run first, for each class
---@field timed? boolean # whether the column `clock` is wanted

---@param walk lutra.CtfWalk # after the stream's own context
---@param class lutra.CtfClass
---@param request lutra.CtfRequest
---@param starts_a_byte boolean # whether each event is sure to
---@return lutra.BitStep[]
local function class_steps(walk, class, request, starts_a_byte)
  local own = walk:branch()
  own:scope("context", class.context, request.contexts)
  own:scope("payload", class.payload or types.struct({}, 1), request.payload)
  if not starts_a_byte and (walk.has_bits or own.has_bits) then
    types.unsupported "events that need not start on a whole byte"
  end
  return own:finish()
end

---@param routine lutra.CtfRoutine
---@param request lutra.CtfRequest
---@return lutra.BitStep[]
---@return table<integer, string> # for each class that cannot be read, by its id: why
function routines.event(routine, request)
  local stream, walk = routine.stream, new_walk(routine.metadata, RESERVED)
  walk:add { "set", #stream.classes == 1 and stream.classes[1].id or 0, to = ID }
  walk:scope("header", stream.header, header_use(routine))
  if request.timed and routine.widths.timestamp then
    walk:add { "time", column = "clock" }
  end
  walk:scope("common", stream.common, request.contexts)
  local cases, refusals, by_payload = {}, {}, {}
  local starts_a_byte = (stream.header or stream.common or { align = 1 }).align >= 8
  for _, class in ipairs(request.classes) do
    local shared = not class.context and class.payload or class
    local steps, refusal = by_payload[shared], nil
    if not steps then
      steps, refusal = types.try(class_steps, walk, class, request, starts_a_byte)
      by_payload[shared] = steps
    end
    if steps and request.before then
      steps = table.move(steps, 1, #steps, 2, { request.before(class) })
    end
    cases[#cases + 1] = steps and { class.id, class.id, steps }
    refusals[class.id] = refusal and ("%s, in the event %s"):format(refusal.cause, class.name)
  end
  walk:add { "choose", ID, cases = cases }
  return walk:finish(), refusals
end

return routines
