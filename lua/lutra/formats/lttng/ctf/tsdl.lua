-- CTF 1.8's metadata, which is written in the language TSDL.
local lpeg = require "lpeg"
local tokens = require "lutra.formats.lttng.ctf.tsdl_tokens"
local types = require "lutra.formats.lttng.ctf.types"

local P, V, C, Cc, Ct = lpeg.P, lpeg.V, lpeg.C, lpeg.Cc, lpeg.Ct
local mark, word = tokens.mark, tokens.word

-- What has been read so far. LPeg calls the functions below in the order of the text.
local named ---@type table<string, lutra.CtfType> # aliases, and "struct NAME" and the like
local blocks ---@type table<string, table<string, any>[]> # the attributes of each block, by its keyword
local referenced ---@type table<string, true>

-- A kernel declares most structures and members many times over, so each distinct text is parsed once.
local parsed ---@type table<string, any>

---@param name string
---@param type lutra.CtfType
local function declare(name, type)
  if named[name] then
    parsed = {} -- a text may now mean another type
  end
  named[name] = type
end

---@param name string
---@return lutra.CtfType
local function type_called(name)
  return named[name] or types.damaged(("uses the type '%s' before declaring it"):format(name))
end

---@param ... string
---@return string
local function alias_name(...)
  return (table.concat({ ... }, " "):gsub("^const ", ""))
end

---@param written string
---@return string
local function without_underscore(written)
  if written:sub(1, 1) == "_" then
    return written:sub(2)
  end
  return written
end

local SCOPES = {
  ["trace.packet.header."] = "packet_header",
  ["stream.packet.context."] = "packet",
  ["stream.event.header."] = "header",
  ["stream.event.context."] = "common",
  ["event.context."] = "context",
  ["event.fields."] = "payload",
}

---@param path string
---@return lutra.CtfReference
local function reference_to(path)
  local reference = {}
  for prefix, scope in pairs(SCOPES) do
    if path:sub(1, #prefix) == prefix then
      reference.scope, path = scope, path:sub(#prefix + 1)
      break
    end
  end
  for name in path:gmatch "[^.]+" do
    table.insert(reference, without_underscore(name))
  end
  referenced[reference[#reference]] = true
  return reference
end

---@param type lutra.CtfType
---@param written string # the member's name
---@param ... integer|lutra.CtfReference # its lengths, the outermost first
---@return lutra.CtfMember
local function member_of(type, written, ...)
  local whole = type
  for index = select("#", ...), 1, -1 do
    whole = types.array(whole, (select(index, ...)))
  end
  return { name = without_underscore(written), written = written, type = whole, bare = type }
end

---An alias of several words runs into the member's name, which is the last.
---@param words string[]
---@param ... integer|lutra.CtfReference
---@return lutra.CtfMember
local function member_of_alias(words, ...)
  local written = table.remove(words)
  local name = words[1]
  if #words > 1 then
    name = alias_name(table.unpack(words))
  end
  return member_of(type_called(name), written, ...)
end

---@param first lutra.CtfMember
---@param ... any[] # each further name, with its lengths
---@return lutra.CtfMember ...
local function with_further(first, ...)
  local members = { first }
  for index, declarator in ipairs { ... } do
    members[index + 1] = member_of(assert(first.bare), table.unpack(declarator))
  end
  return table.unpack(members)
end

---@param keyword string
---@param name string|false
---@param made? lutra.CtfType # absent if only the name is given
---@return lutra.CtfType
local function declared(keyword, name, made)
  if name and made then
    declare(keyword .. " " .. name, made)
  end
  return made or type_called(keyword .. " " .. (name or ""))
end

---@param name string|false
---@param members lutra.CtfMember[]|false
---@param least? integer
---@return lutra.CtfType
local function struct_of(name, members, least)
  if not members then
    return declared("struct", name)
  end
  return declared("struct", name, types.struct(members, types.alignment(least or 1)))
end

---@param name string|false
---@param tag lutra.CtfReference|false
---@param options lutra.CtfMember[]|false
---@return lutra.CtfType
local function variant_of(name, tag, options)
  local made
  if options then
    made = { kind = "variant", align = 1, members = options, tag = tag or nil }
  end
  local variant = declared("variant", name, made)
  return { kind = "variant", align = 1, members = variant.members, tag = tag or variant.tag }
end

---@param name string|false
---@param container lutra.CtfType|false
---@param entries any[][]|false # each a label, and perhaps its lowest and its highest value
---@return lutra.CtfType
local function enum_of(name, container, entries)
  if not entries then
    return declared("enum", name)
  end
  local enum, next_value = { labels = {} }, 0
  for key, value in pairs(container or type_called "int") do
    enum[key] = enum[key] or value
  end
  for index, entry in ipairs(entries) do
    local low = entry[2] or next_value
    enum.labels[index] = { label = entry[1], low = low, high = entry[3] or low }
    next_value = (entry[3] or low) + 1
  end
  enum.is_char = nil
  return declared("enum", name, enum)
end

---@param type lutra.CtfType
---@param name string
local function add_alias(type, name)
  declare(name, type)
end

---@param member lutra.CtfMember
local function add_typedef(member)
  declare(assert(member.written), member.type)
end

---@param keyword string
---@param attributes any[]
local function add_block(keyword, attributes)
  blocks[keyword] = blocks[keyword] or {}
  table.insert(blocks[keyword], tokens.by_key(attributes))
end

local function nothing() end

local function maybe(pattern)
  return pattern + Cc(false)
end

local reference = tokens.path / reference_to
local lengths = (mark "[" * (tokens.integer + reference) * mark "]") ^ 0
local alias = word ^ 1 / alias_name
local entry =
  Ct((word + tokens.string) * (mark "=" * tokens.integer * (mark "..." * tokens.integer) ^ -1) ^ -1)
local keyword = C(P "trace" + "env" + "clock" + "stream" + "event" + "callsite") * tokens.space

local STRUCT, MEMBER -- the grammar, from those rules

---@param grammar any
---@param text string
---@return any
local function read_once(grammar, text)
  parsed[text] = parsed[text] or grammar:match(text)
  return parsed[text] or types.unsupported(("unknown syntax in '%s'"):format(text:sub(1, 60)))
end

---@param text string
---@return lutra.CtfType
local function whole_struct(text)
  return read_once(STRUCT, text)
end

---@param text string
---@return lutra.CtfMember
local function plain_member(text)
  return read_once(MEMBER, text)
end

local in_plain_member = (1 - lpeg.S '{};,"/') ^ 1

-- stylua: ignore
local RULES = {
  text       = tokens.space * (V "block" * mark ";" + V "definition" + V "compound" / nothing * mark ";") ^ 0
             * lpeg.Cp(),
  block      = keyword * mark "{" * Ct((V "attribute" + V "definition") ^ 0) * mark "}" / add_block,
  attribute  = tokens.path * (mark "=" * tokens.value + mark ":=" * (V "scope" + V "type")) * mark ";",
  scope      = C(mark "struct" * tokens.braces) * tokens.space * #P ";" / whole_struct,
  definition = mark "typealias" * (V "type" * mark ":=" * alias / add_alias) * mark ";"
             + mark "typedef" * (V "member" / add_typedef) * mark ";",
  type       = V "compound" + alias / type_called,
  compound   = tokens.scalar + mark "string" * Cc(tokens.STRING) + V "struct" + V "enum" + V "variant",
  struct     = mark "struct" * maybe(word) * maybe(V "members")
             * (mark "align" * mark "(" * tokens.integer * mark ")") ^ -1 / struct_of,
  enum       = mark "enum" * maybe(word) * maybe(mark ":" * V "type")
             * maybe(mark "{" * Ct((entry * mark "," ^ -1) ^ 0) * mark "}") / enum_of,
  variant    = mark "variant" * maybe(word) * maybe(mark "<" * reference * mark ">") * maybe(V "members")
             / variant_of,
  members    = mark "{" * Ct((V "plain" * mark ";" + V "definition" + V "declarers" * mark ";") ^ 0) * mark "}",
  plain      = C(mark "integer" * tokens.braces * in_plain_member) * #P ";" / plain_member,
  declarers  = V "member" * (mark "," * Ct(word * lengths)) ^ 0 / with_further,
  member     = V "compound" * word * lengths / member_of + Ct(word ^ 2) * lengths / member_of_alias,
}

---@param rule string
---@return any
local function starting_at(rule)
  RULES[1] = rule
  return P(RULES)
end

local GRAMMAR = starting_at "text"
STRUCT, MEMBER = starting_at "struct" * -1, starting_at "member" * -1

---@param type? lutra.CtfType
---@param depth integer
---@return string? # the name of the first clock that it tells
local function clock_in(type, depth)
  if not type then
    return nil
  elseif type.clock or depth == 0 then
    return type.clock
  end
  for _, member in ipairs(type.members or {}) do
    local name = clock_in(member.type, depth - 1)
    if name then
      return name
    end
  end
end

---@param stream lutra.CtfStream
---@return lutra.CtfClock # the one that its headers name, or else the first; or one that counts nanoseconds
local function clock_of(stream)
  local name, clocks = clock_in(stream.header, 3) or clock_in(stream.packet, 1), blocks.clock or {}
  local found = clocks[1] or {}
  for _, clock in ipairs(clocks) do
    if clock.name == name then
      found = clock
    end
  end
  return types.clock(found.freq, found.offset_s, found.offset, found.name)
end

---@param block table<string, any>
---@param key string
---@return lutra.CtfType?
local function scope_in(block, key)
  local scope = block[key]
  if scope and (type(scope) ~= "table" or scope.kind ~= "struct") then
    types.damaged(("gives no structure for %s"):format(key))
  end
  return scope
end

---@param value any
---@return integer
local function id_of(value)
  return types.number(value or 0, 0, math.maxinteger, "an id")
end

---@return lutra.CtfStream[]
local function streams_of()
  local streams, classes = {}, {}
  for index, block in ipairs(blocks.stream or { {} }) do
    local stream = { id = id_of(block.id), classes = {} }
    stream.packet = scope_in(block, "packet.context")
    stream.header, stream.common = scope_in(block, "event.header"), scope_in(block, "event.context")
    stream.clock, streams[index] = clock_of(stream), stream
  end
  local only_stream
  if #streams == 1 then
    only_stream = streams[1].id
  end
  for index, block in ipairs(blocks.event or {}) do
    local class = { id = id_of(block.id), name = types.name(block.name) }
    class.context, class.payload = scope_in(block, "context"), scope_in(block, "fields")
    classes[index] = { stream = id_of(block.stream_id or only_stream), class = class }
  end
  types.distribute(streams, classes)
  return streams
end

---@param written any
---@return string?
local function uuid_of(written)
  local hex = tostring(written):gsub("-", "")
  if not hex:find("^" .. ("%x"):rep(32) .. "$") then
    return nil
  end
  local bytes = hex:gsub("..", function(pair)
    return string.char(tonumber(pair, 16))
  end)
  return bytes
end

---@param text string
---@return integer # where reading stopped
local function parse(text)
  local ok, stop = pcall(GRAMMAR.match, GRAMMAR, text)
  local is_too_deep = not ok
    and type(stop) == "string"
    and (stop:find "overflow" or stop:find "too deep" or stop:find "too many")
  if is_too_deep then
    types.unsupported "types that are nested too deeply"
  elseif not ok then
    error(stop, 0)
  end
  return stop
end

---@param rest string # of the text, from a declaration that cannot be read
---@return boolean
local function is_unfinished(rest)
  local first = rest:find "[{;]"
  if not first then
    return true
  end
  return rest:sub(first, first) == "{" and not rest:find("^%b{}[^;]*;", first)
end

---@param text string
---@return lutra.CtfMetadata
return function(text)
  named, blocks, referenced, parsed = {}, {}, {}, {}
  local stop = parse(text)
  local is_cut = stop <= #text and is_unfinished(text:sub(stop))
  if stop <= #text and not is_cut then
    local line = select(2, text:sub(1, stop):gsub("\n", "")) + 1
    types.unsupported(("unknown syntax at line %d"):format(line))
  elseif is_cut and not (blocks.trace and blocks.stream) then
    types.damaged "is cut short"
  elseif not blocks.trace then
    types.damaged "has no trace block"
  end
  local trace = blocks.trace[1]
  return {
    big = tokens.IS_BIG[trace.byte_order],
    uuid = uuid_of(trace.uuid),
    env = (blocks.env or {})[1] or {},
    header = scope_in(trace, "packet.header"),
    streams = streams_of(),
    referenced = referenced,
    is_cut = is_cut,
  }
end
