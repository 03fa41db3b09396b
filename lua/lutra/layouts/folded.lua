-- Folded stacks: on each line, a stack from its root and its weight.
local lutra = require "lutra"

return lutra.template "{stack} {weight}\n"
