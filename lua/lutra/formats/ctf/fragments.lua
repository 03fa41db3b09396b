-- CTF 2's metadata: JSON objects, each after the byte 1E.
local cjson = require "cjson.safe"
local types = require "lutra.formats.ctf.types"

-- What has been read so far.
local aliases ---@type table<string, lutra.CtfType>
local referenced ---@type table<string, true>

---lua-cjson reads every number as a double, so long ones are handed to it as strings.
---@param text string
---@return table?
local function decoded(text)
  if text:find "%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d" then
    text = text:gsub("([%[:,]%s*)(%-?%d+)%f[%s,%]}]", function(before, digits)
      return #digits > 15 and ('%s"%s"'):format(before, digits) or nil
    end)
  end
  local value = cjson.decode(text)
  return type(value) == "table" and value or nil
end

---@param value any
---@return any # an integer, if it is one; digits past 63 bits wrap
local function whole(value)
  if type(value) == "string" then
    return value:find "^%-?%d+$" and tonumber(value, 10) or value
  end
  return math.type(value) and math.tointeger(value) or value
end

---@param value any
---@param what string
---@return table
local function table_of(value, what)
  return type(value) == "table" and value or types.damaged("lacks " .. what)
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
    ranges[#ranges + 1] = { low = ends[1], high = ends[2], label = label }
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
    reference[#reference + 1] = type(name) == "string" and name or nil
  end
  referenced[reference[#reference] or types.damaged "has an empty path"] = true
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

---@param class table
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

---@param class table
---@param kind "integer"|"float"
---@return lutra.CtfType
local function fixed(class, kind)
  local bits = types.number(whole(class.length), 1, math.maxinteger, "a field's length")
  local usual_order = BIT_ORDERS[class["byte-order"]] or types.damaged "lacks a field's byte order"
  if bits > 64 or kind == "float" and bits ~= 32 and bits ~= 64 then
    return types.other(("a %s of %d bits"):format(class.type, bits))
  elseif (class["bit-order"] or usual_order) ~= usual_order then
    return types.other "a field whose bits are reversed"
  end
  local made = { kind = kind, bits = bits, align = types.alignment(whole(class.alignment or 1)) }
  made.big, made.signed =
    class["byte-order"] == "big-endian", class.type == "fixed-length-signed-integer"
  made.base, made.role = BASES[whole(class["preferred-display-base"])], role_of(class)
  for label, ranges in pairs(table_of(class.mappings or {}, "an integer's mappings")) do
    made.labels = add_ranges(ranges, tostring(label), made.labels or {})
  end
  return made
end

local CHAR = { kind = "integer", bits = 8, align = 8, is_char = true }
local BYTE = { kind = "integer", bits = 8, align = 8, base = 16 }

---@param class table
---@return integer|lutra.CtfReference
local function length_of(class)
  return class.type:find "^static" and whole(class.length)
    or reference_to(class["length-field-location"])
end

local type_of

---@param list any
---@return lutra.CtfMember[]
local function members_of(list)
  local members = {}
  for index, member in ipairs(table_of(list, "a list of members")) do
    local ranges = table_of(member, "a member")["selector-field-ranges"]
    members[index] = {
      name = type(member.name) == "string" and member.name or "",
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
  local name = type(table_of(class, "a field class").type) == "string" and class.type or ""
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
  elseif sized == "string" or sized == "blob" then
    local bytes = types.array(sized == "string" and CHAR or BYTE, length_of(class))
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

---@param fragment table
---@param key string
---@return lutra.CtfType?
local function scope_in(fragment, key)
  local scope = fragment[key .. "-field-class"] and type_of(fragment[key .. "-field-class"])
  if scope and scope.kind ~= "struct" then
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

---@type table<string, fun(metadata: lutra.CtfFragments, fragment: table)>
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
  metadata.uuid = #bytes == 16 and table.concat(bytes) or nil
end

READERS["field-class-alias"] = function(_, fragment)
  aliases[tostring(fragment.name)] = type_of(fragment["field-class"])
end

READERS["trace-class"] = function(metadata, fragment)
  metadata.header = scope_in(fragment, "packet-header")
  for key, value in pairs(table_of(fragment.environment or {}, "an environment")) do
    metadata.env[key] = math.type(value) and whole(value) or value
  end
end

READERS["clock-class"] = function(metadata, fragment)
  local offset = table_of(fragment["offset-from-origin"] or {}, "a clock's offset")
  metadata.clocks[tostring(fragment.id)] =
    types.clock(whole(fragment.frequency), whole(offset.seconds), whole(offset.cycles))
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
  local class =
    { id = id_of(fragment.id), name = type(fragment.name) == "string" and fragment.name or "" }
  class.context, class.payload =
    scope_in(fragment, "specific-context"), scope_in(fragment, "payload")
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
    elseif written:find "%S" then
      metadata.is_cut = stop > #text
        or types.damaged(("has a fragment, number %d, that is no JSON object"):format(number))
    end
    start, number = stop + 1, number + 1
  end
  if #metadata.streams == 0 then
    types.damaged(metadata.is_cut and "is cut short" or "declares no stream")
  end
  types.distribute(metadata.streams, metadata.classes)
  return metadata
end
