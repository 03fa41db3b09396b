-- The lists of symbols that are text: the kernel's kallsyms, and the maps that JIT compilers write.
local lutra = require "lutra"

local lists = {}

local LARGEST = 1 << 30 -- bytes

local KALLSYMS = lutra.rule "{address:hex} {type:[%a?]} {name:[^%s]}{? [{module:word}]?}"
local JIT_MAP = lutra.rule "{address:hex} {size:hex} {name:rest}"

---@param source lutra.Source
---@param rule lutra.Rule
---@return lutra.Table # no rows if it is too large, or is damaged UTF-16
local function rows_of(source, rule)
  local is_text, text = pcall(source.text, source:sub(1, LARGEST))
  if #source > LARGEST or not is_text then
    text = lutra.source_of ""
  end
  return text:match(rule, { quiet = true }):drop "raw"
end

---@param source lutra.Source
---@return lutra.Table # address, type, name, and the `module` of one that is loaded
function lists.kallsyms(source)
  return rows_of(source, KALLSYMS)
end

---@param source lutra.Source
---@return lutra.Table # address, size, name
function lists.jit_map(source)
  return rows_of(source, JIT_MAP):where "size > 0"
end

return lists
