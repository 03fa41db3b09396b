-- Spells out the paths of a flame graph as folded stacks.
local lutra = require "lutra"

-- As stackcollapse-perf.pl marks them.
local MARKS = { kernel = "_[k]", jit = "_[j]" }

---@param name string
---@param kind? string
---@return string # with nothing that would end a frame or a line
local function as_frame(name, kind)
  local plain = name:gsub(";", ":"):gsub("%c", " "):match "%S.*" or "[unnamed]"
  return plain .. (MARKS[kind] or "")
end

---The frames that lutra adds above the stacks are left out, so that the stacks read back as they were.
---@param frames lutra.Table
---@return lutra.Table # `stack` and `weight`, in the order of the stacks
return function(frames)
  local walked = frames:preorder():sort "order"
  walked = walked:map({ "name", "kind" }, "text:text", as_frame)
  local stacks, path, lengths = lutra.builder { "stack:text", "weight" }, {}, { [-1] = 0 }
  for _, depth, text, kind, self in walked:rows("depth", "text", "kind", "self") do
    local length = lengths[depth - 1]
    if kind ~= "group" or self > 0 then
      length = length + 1
      path[length] = text
    end
    lengths[depth] = length
    if self > 0 then
      stacks:add(table.concat(path, ";", 1, length), self)
    end
  end
  return stacks:finish():group("stack", "weight = sum(weight)"):sort "stack"
end
