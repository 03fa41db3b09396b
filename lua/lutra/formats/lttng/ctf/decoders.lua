-- Stream decoders: the steps that read a packet's headers, and those that read an event. `source:walk` calls a list of
-- steps a `routine`, so the column that has a decoder's number has that name.
local new_walk = require "lutra.formats.lttng.ctf.flatten"
local types = require "lutra.formats.lttng.ctf.types"

local decoders = {}

-- Registers.
local VALUE, ID, SIZE, CONTENT = 2, 3, 4, 5
local RESERVED = CONTENT

decoders.MAGIC = 0xc1fc1fc1

---@param metadata lutra.CtfMetadata
---@param member lutra.CtfMember
---@return string? # what it means in a header; only the CPU has no role in CTF 2
function decoders.role_of(metadata, member)
  if not metadata.has_roles then
    return member.name
  elseif member.type.role then
    return member.type.role
  elseif member.name == "cpu_id" then
    return "cpu_id"
  end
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

---@param type lutra.CtfType
---@return boolean
local function holds_uuid(type)
  return type.length == 16 and type.element ~= nil and type.element.bits == 8
end

---The signature is the magic number, if the header starts with that, and the uuid, if that comes next.
---@param metadata lutra.CtfMetadata
---@param layout lutra.CtfPacketLayout # which gains its signature
---@return lutra.CtfChooser
local function packet_header_uses(metadata, layout)
  local place = 0
  return function(member)
    local role, type, steps = decoders.role_of(metadata, member), member.type, {}
    place = place + 1
    if role == "magic" and type.kind == "integer" and type.bits == 32 then
      local big = types.is_big(type, metadata)
      if place > 1 then
        layout.signature = ""
      elseif big then
        layout.signature = (">I4"):pack(decoders.MAGIC)
      else
        layout.signature = ("<I4"):pack(decoders.MAGIC)
      end
      add_check(steps, 32, big, decoders.MAGIC)
      return { steps = steps }
    elseif role == "uuid" and metadata.uuid and holds_uuid(type) then
      if place == 2 and layout.signature ~= "" then
        layout.signature = layout.signature .. metadata.uuid
      end
      add_check(steps, 64, true, ((">i8"):unpack(metadata.uuid, 1)))
      add_check(steps, 64, true, ((">i8"):unpack(metadata.uuid, 9)))
      return { steps = steps }
    elseif role == "stream_id" then
      return { to = ID }
    elseif role == "stream_instance_id" then
      return { column = "instance" }
    end
  end
end

decoders.PACKET_COLUMNS = {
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

---What decodes one stream of one trace.
---@class lutra.CtfDecoder
---@field number integer # in the session
---@field metadata lutra.CtfMetadata
---@field stream lutra.CtfStream
---@field widths table<string, integer> # the bits of each field that has a role; of several, the most

---@param walk lutra.CtfWalk # after the packet's header
---@param decoder lutra.CtfDecoder
---@return lutra.BitStep[]
local function packet_context(walk, decoder)
  local widths = decoder.widths
  walk:add { "set", decoder.number, column = "routine" }
  walk:scope("packet", decoder.stream.packet, {
    among = function(member)
      local role = decoders.role_of(decoder.metadata, member)
      if role == "timestamp" then
        role = "timestamp_begin"
      end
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
  if widths.content_size and not widths.packet_size then
    walk:add { "seek", CONTENT }
  else
    walk:add { "seek", SIZE }
  end
  return walk:finish()
end

---@param metadata lutra.CtfMetadata
---@param own lutra.CtfDecoder[] # one for each of its streams
---@return lutra.CtfPacketLayout # whose steps give the PACKET_COLUMNS, and pass the whole packet
function decoders.packet(metadata, own)
  local walk, layout = new_walk(metadata, RESERVED), { signature = "" }
  local default_id = 0 -- for a header that has none
  if #own == 1 then
    default_id = own[1].stream.id
  end
  walk:add { "restart" }
  walk:add { "set", default_id, to = ID }
  walk:scope("packet_header", metadata.header, { among = packet_header_uses(metadata, layout) })
  local cases = {}
  for index, decoder in ipairs(own) do
    cases[index] = { decoder.stream.id, decoder.stream.id, packet_context(walk:branch(), decoder) }
  end
  walk:add { "choose", ID, cases = cases }
  layout.steps = walk:finish()
  return layout
end

---The last id in a header counts, however deep it lies.
---@param decoder lutra.CtfDecoder
---@return lutra.CtfUse
local function header_use(decoder)
  local use, widths = {}, decoder.widths
  function use.among(member)
    local role, type = decoders.role_of(decoder.metadata, member), member.type
    if type.kind ~= "integer" then
      return use
    elseif role == "timestamp" or type.clock then
      widths.timestamp = math.max(widths.timestamp or 0, type.bits)
      return { clock = true }
    elseif role == "id" then
      return { to = ID }
    end
  end
  return use
end

---What to take from the events of a stream.
---@class lutra.CtfRequest
---@field classes? lutra.CtfClass[] # of the stream; no other is read
---@field contexts? lutra.CtfUse
---@field payload? lutra.CtfUse
---@field before? fun(class: lutra.CtfClass): lutra.BitStep # a step to run first, for each class
---@field timed? boolean # whether the column `clock` is wanted

---@param walk lutra.CtfWalk # after the stream's own context
---@param class lutra.CtfClass
---@param request lutra.CtfRequest
---@param starts_a_byte boolean # whether each event is sure to start on a whole byte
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

---@param decoder lutra.CtfDecoder
---@param request lutra.CtfRequest
---@return lutra.BitStep[]
---@return table<integer, string> # for each class that cannot be read, by its id: why
function decoders.event(decoder, request)
  local stream, walk = decoder.stream, new_walk(decoder.metadata, RESERVED)
  local default_id = 0 -- for a header that has none
  if #stream.classes == 1 then
    default_id = stream.classes[1].id
  end
  walk:add { "set", default_id, to = ID }
  walk:scope("header", stream.header, header_use(decoder))
  if request.timed and decoder.widths.timestamp then
    walk:add { "time", column = "clock" }
  end
  walk:scope("common", stream.common, request.contexts)
  local cases, refusals, by_payload = {}, {}, {}
  local starts_a_byte = (stream.header or stream.common or { align = 1 }).align >= 8
  for _, class in ipairs(request.classes or {}) do
    -- Classes that have the same payload and no context of their own share their steps.
    local key = class.payload or class
    if class.context then
      key = class
    end
    local steps, refusal = by_payload[key], nil
    if not steps then
      steps, refusal = types.try(class_steps, walk, class, request, starts_a_byte)
      by_payload[key] = steps
    end
    if steps and request.before then
      steps = table.move(steps, 1, #steps, 2, { request.before(class) })
    end
    if steps then
      table.insert(cases, { class.id, class.id, steps })
    elseif refusal then
      refusals[class.id] = ("%s, in the event %s"):format(refusal.cause, class.name)
    end
  end
  walk:add { "choose", ID, cases = cases }
  return walk:finish(), refusals
end

return decoders
