-- Folded stacks: on each line, a stack from its root and its weight.
local lutra = require "lutra"

local LINE = lutra.template "{stack} {weight}\n"

---@param file file*
---@param stacks lutra.Table # from `flame.folded`
return function(file, stacks)
  LINE:write(file, stacks)
end
