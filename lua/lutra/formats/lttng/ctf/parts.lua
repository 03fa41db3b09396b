-- The files of a CTF trace: telling one by its first bytes.
local parts = {}

-- Those of a packet and of a packet of metadata, in either byte order; and of each version's plain metadata.
local STARTS = {
  "\xc1\x1f\xfc\xc1",
  "\xc1\xfc\x1f\xc1",
  "\x57\x1d\xd1\x75",
  "\x75\xd1\x1d\x57",
  "/* CTF 1.",
  "\30{",
}

---@param head string # a file's first 16 bytes
---@return boolean
function parts.is_start(head)
  for _, start in ipairs(STARTS) do
    if head:sub(1, #start) == start then
      return true
    end
  end
  return false
end

---@param source lutra.Source
---@return boolean
function parts.is_one(source)
  return parts.is_start(source:bytes(1, 16))
end

return parts
