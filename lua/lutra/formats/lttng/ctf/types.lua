-- The tree of types that both kinds of CTF metadata are read into, and refusing what is outside it.
local types = {}

---A path of members' names, from the root of a `scope` or else from a structure around it.
---@alias lutra.CtfReference { [integer]: string, scope?: string }

---A range's ends are 64 bits that compare as its integer's do.
---@alias lutra.CtfRange { low: integer, high: integer, label?: string }

---@class lutra.CtfMember
---@field name string
---@field type lutra.CtfType
---@field written? string # the name with any underscore that TSDL puts before it
---@field bare? lutra.CtfType # in TSDL, its type without the lengths that follow its name
---@field ranges? lutra.CtfRange[] # of a variant's option; without them, it is chosen by its name

---@class lutra.CtfType
---@field kind "integer"|"float"|"string"|"text"|"array"|"struct"|"variant"|"unsupported"
---@field align integer # in bits
---@field bits? integer
---@field signed? boolean
---@field big? boolean # absent if it is the trace's byte order
---@field base? integer # for display
---@field is_char? boolean # an array of it is text
---@field clock? string # the name of the clock that it tells
---@field role? string # what it means in a header, by the name that CTF 1.8 gives such a member
---@field labels? lutra.CtfRange[] # of an enumeration
---@field element? lutra.CtfType
---@field length? integer|lutra.CtfReference # of an array, or in bytes of text
---@field members? lutra.CtfMember[] # or a variant's options
---@field tag? lutra.CtfReference
---@field what? string # of one that is not supported

---@class lutra.CtfClass
---@field id integer
---@field name string
---@field context? lutra.CtfType
---@field payload? lutra.CtfType

---@alias lutra.CtfClock { name: string, hertz: integer, seconds: integer, cycles: integer }

---@class lutra.CtfStream
---@field id integer
---@field packet? lutra.CtfType # the packets' context
---@field header? lutra.CtfType # each event's
---@field common? lutra.CtfType # the context of each event
---@field clock? lutra.CtfClock
---@field classes lutra.CtfClass[]

---@class lutra.CtfMetadata
---@field big? boolean
---@field uuid? string # 16 bytes
---@field env table<string, any>
---@field header? lutra.CtfType # each packet's
---@field streams lutra.CtfStream[]
---@field referenced table<string, true> # the last names of all references
---@field has_roles? boolean # so that names mean nothing
---@field is_cut? boolean # its last declaration is not whole, and is left out

---Why metadata cannot be used: it is `unsupported`, or else damaged.
---@alias lutra.CtfRefusal { cause: string, is_unsupported?: boolean }

local Refusal = {}

---@param cause string # what follows "its metadata"
---@return any # never returns
function types.damaged(cause)
  error(setmetatable({ cause = cause }, Refusal))
end

---@param what string
---@return any # never returns
function types.unsupported(what)
  error(setmetatable({ cause = "has " .. what, is_unsupported = true }, Refusal))
end

---@generic T
---@param f fun(...): T
---@param ... any
---@return T? # what the function gives
---@return lutra.CtfRefusal? # or its refusal
function types.try(f, ...)
  local ok, result = pcall(f, ...)
  if ok then
    return result
  elseif getmetatable(result) ~= Refusal then
    error(result, 0)
  end
  return nil, result
end

---It is refused only if a trace has a value of it.
---@param what string
---@return lutra.CtfType
function types.other(what)
  return { kind = "unsupported", align = 1, what = what }
end

---@param value any
---@param least integer
---@param most integer
---@param what string
---@return integer
function types.number(value, least, most, what)
  if math.type(value) ~= "integer" or value < least or value > most then
    if type(value) == "table" then
      value = "a structure"
    end
    types.damaged(("gives %s for %s"):format(value, what))
  end
  return value
end

---@param value any
---@return string # empty, if the value is no text
function types.name(value)
  if type(value) ~= "string" then
    return ""
  end
  return value
end

---@param type lutra.CtfType
---@param metadata lutra.CtfMetadata
---@return boolean? # whether it is big-endian
function types.is_big(type, metadata)
  if type.big == nil then
    return metadata.big
  end
  return type.big
end

local MOST_ALIGNMENT = 1 << 24

---@param value any
---@return integer
function types.alignment(value)
  types.number(value, 1, MOST_ALIGNMENT, "an alignment")
  local is_power_of_two = value & (value - 1) == 0
  if not is_power_of_two then
    types.damaged(("gives %d for an alignment"):format(value))
  end
  return value
end

---@param members lutra.CtfMember[]
---@param least integer # of its alignment
---@return lutra.CtfType
function types.struct(members, least)
  for index = 1, #members do
    least = math.max(least, members[index].type.align)
  end
  return { kind = "struct", align = least, members = members }
end

local MOST_ELEMENTS = 1 << 40

---@param element lutra.CtfType
---@param length integer|lutra.CtfReference
---@param least? integer # of its alignment
---@return lutra.CtfType
function types.array(element, length, least)
  if type(length) ~= "table" then
    types.number(length, 0, MOST_ELEMENTS, "an array's length")
  end
  if element.is_char then
    return { kind = "text", align = math.max(element.align, 8), length = length }
  end
  return {
    kind = "array",
    align = math.max(element.align, least or 1),
    element = element,
    length = length,
  }
end

---@param hertz any
---@param seconds any
---@param cycles any
---@param name any
---@return lutra.CtfClock
function types.clock(hertz, seconds, cycles, name)
  return {
    name = tostring(name or ""),
    hertz = types.number(hertz or 1000000000, 1, math.maxinteger, "a clock's frequency"),
    seconds = types.number(seconds or 0, -(1 << 32), 1 << 32, "a clock's offset"),
    cycles = types.number(cycles or 0, -(1 << 62), 1 << 62, "a clock's offset"),
  }
end

---Puts each class into its stream.
---@param streams lutra.CtfStream[]
---@param classes { stream: integer, class: lutra.CtfClass }[]
function types.distribute(streams, classes)
  local by_id, known = {}, {}
  for _, stream in ipairs(streams) do
    if by_id[stream.id] then
      types.damaged(("declares the stream %d twice"):format(stream.id))
    end
    by_id[stream.id], known[stream.id] = stream, {}
  end
  for _, entry in ipairs(classes) do
    local stream, class = by_id[entry.stream], entry.class
    if not stream then
      types.damaged(("declares no stream %d for the event %s"):format(entry.stream, class.name))
    elseif known[stream.id][class.id] then
      types.damaged(("gives the id %d to two events"):format(class.id))
    end
    known[stream.id][class.id] = true
    table.insert(stream.classes, class)
  end
end

return types
