-- Thrift's compact encoding, in which a Parquet file's footer is written.
local thrift = {}

---@alias lutra.Thrift { kind: integer, bytes: string }

local FALSE, I8, I32, I64, BINARY, LIST, STRUCT = 2, 3, 5, 6, 8, 9, 12

---@param value integer
---@return string
local function varint(value)
  local bytes = {}
  while value >> 7 ~= 0 do
    bytes[#bytes + 1], value = value & 0x7f | 0x80, value >> 7
  end
  return string.char(table.unpack(bytes)) .. string.char(value)
end

---@type lutra.Thrift
thrift.FALSE = { kind = FALSE, bytes = "" }

---@param value integer
---@return lutra.Thrift
function thrift.i8(value)
  return { kind = I8, bytes = string.char(value) }
end

---@param value integer # not negative
---@return lutra.Thrift
function thrift.i32(value)
  return { kind = I32, bytes = varint(2 * value) }
end

---@param value integer # not negative
---@return lutra.Thrift
function thrift.i64(value)
  return { kind = I64, bytes = varint(2 * value) }
end

---@param bytes string
---@return lutra.Thrift
function thrift.binary(bytes)
  return { kind = BINARY, bytes = varint(#bytes) .. bytes }
end

---@param items lutra.Thrift[] # of one kind; an empty list is one of structures
---@return lutra.Thrift
function thrift.list(items)
  local kind, parts = STRUCT, {}
  if #items > 0 then
    kind = items[1].kind
  end
  if #items < 15 then
    parts[1] = string.char(#items << 4 | kind)
  else
    parts[1] = string.char(0xf0 | kind) .. varint(#items)
  end
  for index, item in ipairs(items) do
    parts[index + 1] = item.bytes
  end
  return { kind = LIST, bytes = table.concat(parts) }
end

local LAST_ID = 15

---@param fields table<integer, lutra.Thrift?> # by their ids
---@return lutra.Thrift
function thrift.struct(fields)
  local parts, previous = {}, 0
  for id = 1, LAST_ID do
    local field = fields[id]
    if field then
      parts[#parts + 1], previous = string.char(id - previous << 4 | field.kind) .. field.bytes, id
    end
  end
  return { kind = STRUCT, bytes = table.concat(parts) .. "\0" }
end

return thrift
