-- A trace's file `metadata`, of either version of CTF, and in packets or not.
local types = require "lutra.formats.lttng.ctf.types"

local BYTE_ORDERS = { ["\x57\x1d\xd1\x75"] = "<", ["\x75\xd1\x1d\x57"] = ">" }
local HEADER_BYTES = 37
local RECORD_SEPARATOR = 30 -- starts each fragment of CTF 2

---A packet may end in the middle of a word.
---@param bytes string
---@param order string # for string.unpack
---@return string # the contents of all its packets
local function unwrapped(bytes, order)
  local contents, at = {}, 1
  while at + HEADER_BYTES <= #bytes + 1 do
    local content_bits, packet_bits, schemes = (order .. "I4I4I3"):unpack(bytes, at + 24)
    local is_sound = BYTE_ORDERS[bytes:sub(at, at + 3)]
      and content_bits >= 8 * HEADER_BYTES
      and packet_bits >= content_bits
    if not is_sound then
      types.damaged(("has a damaged packet at byte %d"):format(at - 1))
    elseif schemes ~= 0 then
      types.unsupported "packets that are compressed, encrypted or have checksums"
    end
    table.insert(contents, bytes:sub(at + HEADER_BYTES, at + content_bits // 8 - 1))
    at = at + packet_bits // 8
  end
  return table.concat(contents)
end

---@param bytes string
---@return lutra.CtfMetadata
return function(bytes)
  local order = BYTE_ORDERS[bytes:sub(1, 4)]
  local text
  if order then
    text = unwrapped(bytes, order)
  else
    text = bytes:gsub("^\u{feff}", "")
  end
  if not text:find "[^%s\0]" then
    types.damaged "is empty"
  elseif text:byte() == RECORD_SEPARATOR then
    return require "lutra.formats.lttng.ctf.fragments"(text)
  end
  return require "lutra.formats.lttng.ctf.tsdl"(text)
end
