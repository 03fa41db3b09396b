-- Commands that lutra prints for a user to paste into a shell.
local cells = require "lutra.write.cells"
local errors = require "lutra.base.errors"

local shell = {}

---@param text string
---@return string # which a shell reads as that one word, and which is safe to show
function shell.word(text)
  if text:find "^[%w_./:+%%,=@-]+$" then
    return text
  elseif cells.show(text) == text then
    return "'" .. text:gsub("'", [['\'']]) .. "'"
  end
  local escaped = text:gsub("[^%w_./ -]", function(byte)
    return ("\\x%02x"):format(byte:byte())
  end)
  return "$'" .. escaped .. "'"
end

---A command as it is typed. A file's name goes in braces, so that it is never taken for an option.
---@param ... string|number|string[]
---@return string
function shell.line(...)
  local words = {}
  for index, word in ipairs { ... } do
    local is_file = type(word) == "table"
    local value = word
    if is_file then
      value = word[1] or word
    end
    errors.expect(value, "string|number", "a word of a command")
    local text = tostring(value)
    if is_file then
      text = text:gsub("^%-.", "./%0")
    end
    words[index] = shell.word(text)
  end
  return table.concat(words, " ")
end

return shell
