-- The Paje format, as SimGrid writes it: the states of MPI ranks and other containers, and the links between them.
local lutra = require "lutra"

local HEAD = 65536 -- bytes

---Only comments come before the first definition.
---@param source lutra.Source
---@return boolean
local function starts_with_definition(source)
  local head = source:sub(1, math.min(#source, HEAD))
  local start = head:find "%EventDef"
  if not start then
    return false
  end
  return not ("\n" .. head:bytes(1, start - 1)):find "\n[ \t\r]*[^#%s]"
end

return lutra.format {
  summary = "SimGrid's Paje traces of MPI programs, with times (smpirun -trace)",
  detect = starts_with_definition,
  module = "lutra.formats.paje.tables",
}
