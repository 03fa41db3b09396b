-- Tells communication from compute by a kernel's name, for the formats whose files do not say which it is.
local lutra = require "lutra"

local WORDS = lutra.editable("models/devices/communication", { list = "string" })

local kinds = {}

---@param name string # of a kernel
---@return boolean
function kinds.is_communication(name)
  local lower = name:lower()
  for _, word in ipairs(WORDS) do
    if lower:find(word:lower(), 1, true) then
      return true
    end
  end
  return false
end

return kinds
