-- Folded stacks, as flame graphs are drawn from: on each line a stack, and how many samples have it.
local lutra = require "lutra"

local HEAD, LINES = 1 << 20, 40 -- how many bytes and lines detection looks at

-- What a log or a table has between semicolons, and a stack has not.
local NO_FUNCTIONS = {
  "^$",
  "^[+-]?%d[%d%s.,:/+-]*$", -- a number or a date
  "^%W?%d+[.:/-]%d+[.:/-]%d+", -- a date or a time that starts a message
  "^%W*%d+%.%d%d%d",
  "%d%d:%d%d:%d%d",
  "^%s",
  "^[%w_]+=[^=(]",
}

---@param stack string
---@return boolean
local function is_of_functions(stack)
  local start = stack:sub(1, 2000):gsub("; (%d+%])", ": %1") -- Rust's arrays
  for frame in start:gmatch "([^;]*);" do
    for _, pattern in ipairs(NO_FUNCTIONS) do
      if frame:find(pattern) then
        return false
      end
    end
  end
  return not start:find "; " and not start:find "%c"
end

---Many logs have lines that end in a number, so most lines must also have callers, unless the file's name tells.
---@param source lutra.Source
---@return number
local function certainty(source)
  local head = source:sub(1, math.min(#source, HEAD))
  local lines, stacks, with_callers, from = 0, 0, 0, 1
  while from <= #head and lines < LINES and lines - stacks <= LINES // 4 do
    local stop = head:find("\n", from) or #head + 1
    local line = head:bytes(from, stop - 1)
    from = stop + 1
    if line:find "%S" then
      lines = lines + 1
      if line:sub(-40):find "%S +%d[%d.]*%s*$" and is_of_functions((line:gsub("\r$", ""))) then
        stacks = stacks + 1
        with_callers = with_callers + (line:find(";", 1, true) and 1 or 0)
      end
    end
  end
  local is_named = source.name:find "%.folded" or source.name:find "%.collapsed"
  if stacks > 0 and stacks * 3 >= lines * 2 and (is_named or with_callers * 3 >= stacks) then
    return 0.4
  end
  return 0
end

return lutra.format {
  summary = "Folded call stacks, as flame graphs are drawn from",
  detect = certainty,
  module = "lutra.formats.folded.tables",
}
