-- How the binary captures of kernels start.
local magic = {}

local STARTS = {
  { "\x17\x08\x44tracing", "tracedat" },
  { "\x49\xdf", "hitrace" },
  { "OHOSPROF", "hiprofiler" },
  { "PERFILE2", "perf" },
  { "2ELIFREP", "perf" }, -- of a big-endian machine
  { "PERFFILE", "perf" }, -- from before 2012
}

local PACKETS_TRIED = 3

---@param head string # bytes from a packet's start
---@return integer? # where its contents start
---@return integer # and their size
local function packet_size(head)
  local digits = head:match "^\n([\x80-\xff]*[\0-\x7f])"
  if not digits or #digits > 5 then
    return nil, 0
  end
  local size = 0
  for index = #digits, 1, -1 do
    size = (size << 7) | (digits:byte(index) & 0x7f)
  end
  return #digits + 2, size
end

---Protobuf has no magic. A Perfetto trace is a run of packets, each the byte 10 and a length, and text
---that starts with a blank line may look so too. But unlike text, packets hold control characters.
---@param source lutra.Source
---@return boolean
local function is_perfetto(source)
  local at, whole, is_binary = 1, 0, false
  while whole < PACKETS_TRIED and at <= #source do
    local head = source:bytes(at, at + 255)
    local start, size = packet_size(head)
    if not start then
      break
    end
    is_binary = is_binary or head:sub(start, start + size - 1):find "[\0-\8]" ~= nil
    at, whole = at + start - 1 + size, whole + 1
  end
  return is_binary and (whole > 1 or at == #source + 1)
end

---An XSpace of XLA's profiler is also a run of messages. Each is a plane, with perhaps an id, and then a name.
---@param source lutra.Source
---@return boolean
local function is_xspace(source)
  local head = source:bytes(1, 64)
  local start = packet_size(head)
  if not start then
    return false
  end
  local after_id = head:sub(start):gsub("^\8[\x80-\xff]*[\0-\x7f]", "")
  local name = after_id:match "^\18.(.*)" or ""
  return (name:find "^/host:" or name:find "^/device:" or name:find "^Task Environment") ~= nil
end

---@param source lutra.Source
---@return "tracedat"|"hitrace"|"hiprofiler"|"perf"|"perfetto"|"xspace"|nil
function magic.kind_of(source)
  local head = source:bytes(1, 16)
  for _, start in ipairs(STARTS) do
    if head:sub(1, #start[1]) == start[1] then
      return start[2]
    end
  end
  if is_xspace(source) then
    return "xspace"
  elseif head:find "^\n" and is_perfetto(source) then
    return "perfetto"
  end
end

return magic
