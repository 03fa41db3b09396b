-- The Paje format, as SimGrid writes it: the states of MPI ranks and other containers, and the links between them.
local lutra = require "lutra"

local HEAD = 65536 -- bytes

---The score is below 1, so that a trace in another format may quote a definition.
---@param source lutra.Source
---@return number
local function certainty(source)
  local head = source:sub(1, math.min(#source, HEAD))
  if head:bytes(1, 9) == "%EventDef" or head:find "\n%EventDef" then
    return 0.9
  end
  return 0
end

return lutra.format {
  summary = "SimGrid's Paje traces of MPI programs, with times (smpirun -trace)",
  detect = certainty,
  module = "lutra.formats.paje.tables",
}
