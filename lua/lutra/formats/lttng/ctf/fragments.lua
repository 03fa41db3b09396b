-- CTF 2's metadata: JSON objects, each after the byte 1E.
local cjson = require "cjson.safe"
local types = require "lutra.formats.lttng.ctf.types"

---A decoded JSON object.
---@alias lutra.CtfObject table<string, any>

-- What has been read so far.
local aliases ---@type table<string, lutra.CtfType>
local referenced ---@type table<string, true>

---lua-cjson reads every number as a double, so long ones are handed to it as strings.
---@param text string
---@return lutra.CtfObject?
local function decoded(text)
  if text:find "%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d" then
    text = text:gsub("([%[:,]%s*)(%-?%d+)%f[%s,%]}]", function(before, digits)
      if #digits > 15 then
        return ('%s"%s"'):format(before, digits)
      end
    end)
  end
  local value = cjson.decode(text)
  if type(value) == "table" then
    return value
  end
end

---@param value any
---@return any # an integer, if it is one; digits past 63 bits wrap
local function whole(value)
  if type(value) == "string" and value:find "^%-?%d+$" then
    return tonumber(value, 10)
  elseif type(value) == "number" then
    return math.tointeger(value) or value
  end
  return value
end

---@param value any
---@param what string
---@return table<any, any> # the value, which must be an object or an array
local function table_of(value, what)
  if type(value) ~= "table" then
    types.damaged("lacks " .. what)
  end
  return value
end

---@param given any
---@param label? string
---@param ranges lutra.CtfRange[] # which gains them
---@return lutra.CtfRange[]
local function add_ranges(given, label, ranges)
  for _, range in ipairs(table_of(given, "a list of ranges")) do
    local ends = {}
    for place = 1, 2 do
      local value = whole(table_of(range, "a range")[place])
      ends[place] = types.number(value, math.mininteger, math.maxinteger, "the end of a range")
    end
    table.insert(ranges, { low = ends[1], high = ends[2], label = label })
  end
  return ranges
end

local SCOPES = {
  ["packet-header"] = "packet_header",
  ["packet-context"] = "packet",
  ["event-record-header"] = "header",
  ["event-record-common-context"] = "common",
  ["event-record-specific-context"] = "context",
  ["event-record-payload"] = "payload",
}

---A null in a path steps out of a structure, which is where a name is looked for anyway.
---@param location any
---@return lutra.CtfReference
local function reference_to(location)
  local reference = { scope = SCOPES[table_of(location, "a field's location").origin] }
  for _, name in ipairs(table_of(location.path, "a location's path")) do
    if type(name) == "string" then
      table.insert(reference, name)
    end
  end
  if #reference == 0 then
    types.damaged "has an empty path"
  end
  referenced[reference[#reference]] = true
  return reference
end

local ROLES = {
  ["packet-magic-number"] = "magic",
  ["metadata-stream-uuid"] = "uuid",
  ["data-stream-class-id"] = "stream_id",
  ["data-stream-id"] = "stream_instance_id",
  ["default-clock-timestamp"] = "timestamp",
  ["packet-content-length"] = "content_size",
  ["packet-total-length"] = "packet_size",
  ["packet-sequence-number"] = "packet_seq_num",
  ["discarded-event-record-counter-snapshot"] = "events_discarded",
  ["event-record-class-id"] = "id",
}

---@param class lutra.CtfObject
---@return string?
local function role_of(class)
  local role
  for _, name in ipairs(table_of(class.roles or {}, "a list of roles")) do
    role = role or ROLES[name]
  end
  return role
end

local BIT_ORDERS = { ["little-endian"] = "first-to-last", ["big-endian"] = "last-to-first" }
local BASES = { [2] = 2, [8] = 8, [16] = 16 }

---@param class lutra.CtfObject
---@param kind "integer"|"float"
---@return lutra.CtfType
local function fixed(class, kind)
  local bits = types.number(whole(class.length), 1, math.maxinteger, "a field's length")
  local usual_order = BIT_ORDERS[class["byte-order"]] or types.damaged "lacks a field's byte order"
  if bits > 64 or (kind == "float" and bits ~= 32 and bits ~= 64) then
    return types.other(("a %s of %d bits"):format(class.type, bits))
  elseif (class["bit-order"] or usual_order) ~= usual_order then
    return types.other "a field whose bits are reversed"
  end
  local made = {
    kind = kind,
    bits = bits,
    align = types.alignment(whole(class.alignment or 1)),
    big = class["byte-order"] == "big-endian",
    signed = class.type == "fixed-length-signed-integer",
    base = BASES[whole(class["preferred-display-base"])],
    role = role_of(class),
  }
  for label, ranges in pairs(table_of(class.mappings or {}, "an integer's mappings")) do
    made.labels = add_ranges(ranges, tostring(label), made.labels or {})
  end
  return made
end

-- The elements of each class that is an array of bytes.
local BYTES = {
  string = { kind = "integer", bits = 8, align = 8, is_char = true },
  blob = { kind = "integer", bits = 8, align = 8, base = 16 },
}

---@param class lutra.CtfObject
---@return integer|lutra.CtfReference
local function length_of(class)
  if class.type:find "^static" and class.length then
    return whole(class.length)
  end
  return reference_to(class["length-field-location"])
end

local type_of

---@param list any
---@return lutra.CtfMember[]
local function members_of(list)
  local members = {}
  for index, member in ipairs(table_of(list, "a list of members")) do
    local ranges = table_of(member, "a member")["selector-field-ranges"]
    members[index] = {
      name = types.name(member.name),
      type = type_of(member["field-class"]),
      ranges = ranges and add_ranges(ranges, nil, {}),
    }
  end
  return members
end

local INTEGERS = { ["unsigned-integer"] = true, ["signed-integer"] = true, ["bit-array"] = true }

---@param class any # a field class, or the name of an alias
---@return lutra.CtfType
function type_of(class)
  if type(class) == "string" then
    return aliases[class]
      or types.damaged(("uses the alias '%s' before declaring it"):format(class))
  end
  local name = types.name(table_of(class, "a field class").type)
  local sized = name:match "^static%-length%-(.*)" or name:match "^dynamic%-length%-(.*)"
  local least = types.alignment(whole(class["minimum-alignment"] or 1))
  if (class.encoding or "utf-8") ~= "utf-8" then
    return types.other("text in " .. tostring(class.encoding))
  elseif INTEGERS[name:match "^fixed%-length%-(.*)"] then
    return fixed(class, "integer")
  elseif name == "fixed-length-floating-point-number" then
    return fixed(class, "float")
  elseif name == "null-terminated-string" then
    return { kind = "string", align = 8 }
  elseif BYTES[sized] then
    local bytes = types.array(BYTES[sized], length_of(class))
    bytes.role = role_of(class)
    return bytes
  elseif sized == "array" then
    return types.array(type_of(class["element-field-class"]), length_of(class), least)
  elseif name == "structure" then
    return types.struct(members_of(class["member-classes"] or {}), least)
  elseif name == "variant" then
    local tag = reference_to(class["selector-field-location"])
    return { kind = "variant", align = 1, tag = tag, members = members_of(class.options) }
  end
  return types.other(("a field of the class '%s'"):format(name))
end

---@param fragment lutra.CtfObject
---@param key string
---@return lutra.CtfType?
local function scope_in(fragment, key)
  local class = fragment[key .. "-field-class"]
  if not class then
    return nil
  end
  local scope = type_of(class)
  if scope.kind ~= "struct" then
    types.damaged("gives no structure for a " .. key)
  end
  return scope
end

---@param value any
---@return integer
local function id_of(value)
  return types.number(whole(value or 0), 0, math.maxinteger, "an id")
end

---@class lutra.CtfFragments: lutra.CtfMetadata
---@field clocks table<any, lutra.CtfClock>
---@field classes { stream: integer, class: lutra.CtfClass }[]

---@type table<string, fun(metadata: lutra.CtfFragments, fragment: lutra.CtfObject)>
local READERS = {}

function READERS.preamble(metadata, fragment)
  if whole(fragment.version) ~= 2 then
    types.unsupported "a version other than 2"
  elseif next(table_of(fragment.extensions or {}, "its extensions")) then
    types.unsupported(("the extension '%s'"):format(next(fragment.extensions)))
  end
  local bytes = {}
  for index, byte in ipairs(table_of(fragment.uuid or {}, "a uuid")) do
    bytes[index] = string.char(types.number(whole(byte), 0, 255, "a byte of its uuid"))
  end
  if #bytes == 16 then
    metadata.uuid = table.concat(bytes)
  end
end

READERS["field-class-alias"] = function(_, fragment)
  aliases[tostring(fragment.name)] = type_of(fragment["field-class"])
end

READERS["trace-class"] = function(metadata, fragment)
  metadata.header = scope_in(fragment, "packet-header")
  for key, value in pairs(table_of(fragment.environment or {}, "an environment")) do
    if type(value) == "number" then
      value = whole(value)
    end
    metadata.env[key] = value
  end
end

READERS["clock-class"] = function(metadata, fragment)
  local offset = table_of(fragment["offset-from-origin"] or {}, "a clock's offset")
  metadata.clocks[tostring(fragment.id)] = types.clock(
    whole(fragment.frequency),
    whole(offset.seconds),
    whole(offset.cycles),
    fragment.name
  )
end

READERS["data-stream-class"] = function(metadata, fragment)
  table.insert(metadata.streams, {
    id = id_of(fragment.id),
    packet = scope_in(fragment, "packet-context"),
    header = scope_in(fragment, "event-record-header"),
    common = scope_in(fragment, "event-record-common-context"),
    clock = metadata.clocks[tostring(fragment["default-clock-class-id"])] or types.clock(),
    classes = {},
  })
end

READERS["event-record-class"] = function(metadata, fragment)
  local class = {
    id = id_of(fragment.id),
    name = types.name(fragment.name),
    context = scope_in(fragment, "specific-context"),
    payload = scope_in(fragment, "payload"),
  }
  table.insert(
    metadata.classes,
    { stream = id_of(fragment["data-stream-class-id"]), class = class }
  )
end

---@param text string
---@return lutra.CtfMetadata
return function(text)
  aliases, referenced = {}, {}
  ---@type lutra.CtfFragments
  local metadata =
    { env = {}, streams = {}, clocks = {}, classes = {}, referenced = referenced, has_roles = true }
  local start, number = 2, 1
  while start <= #text do
    local stop = text:find("\30", start, true) or #text + 1
    local written = text:sub(start, stop - 1)
    local fragment = decoded(written)
    if fragment then
      local read = READERS[fragment.type]
        or types.unsupported(("a fragment of the type '%s'"):format(fragment.type))
      read(metadata, fragment)
    elseif written:find "%S" and stop > #text then
      metadata.is_cut = true
    elseif written:find "%S" then
      types.damaged(("has a fragment, number %d, that is no JSON object"):format(number))
    end
    start, number = stop + 1, number + 1
  end
  if #metadata.streams == 0 and metadata.is_cut then
    types.damaged "is cut short"
  elseif #metadata.streams == 0 then
    types.damaged "declares no stream"
  end
  types.distribute(metadata.streams, metadata.classes)
  return metadata
end
