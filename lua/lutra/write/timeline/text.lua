-- Text that is fitted to a number of a terminal's cells.
local cells = require "lutra.write.cells"
local core = require "lutra.core"

local text = {}

-- Characters of no width could otherwise make a text of any length fit.
local MOST_BYTES = 4000

---@param value string # from a trace
---@return string[] # its characters, safe on a terminal
local function characters_of(value)
  local characters = {}
  for character in cells.show(value:sub(1, MOST_BYTES)):gmatch(utf8.charpattern) do
    table.insert(characters, character)
  end
  return characters
end

---@param characters string[]
---@param room integer
---@param from integer # the character to start with
---@param step 1|-1
---@return integer # how many fit
local function count_fitting(characters, room, from, step)
  local count = 0
  while characters[from + count * step] do
    room = room - core.width(characters[from + count * step])
    if room < 0 then
      break
    end
    count = count + 1
  end
  return count
end

---@param value string
---@return integer # the cells that it needs
function text.width(value)
  return core.width(table.concat(characters_of(value)))
end

---@param value string
---@param room integer
---@param ending? integer # of a text that is too long, how many cells of its end to keep
---@return string # safe on a terminal, and exactly that wide
function text.fitted(value, room, ending)
  local characters = characters_of(value)
  local shown = table.concat(characters)
  if core.width(shown) > room then
    local head = count_fitting(characters, room - 1 - (ending or 0), 1, 1)
    local tail = count_fitting(characters, ending or 0, #characters, -1)
    shown = table.concat(characters, "", 1, head)
      .. "…"
      .. table.concat(characters, "", #characters - tail + 1)
  end
  return shown .. (" "):rep(room - core.width(shown))
end

---@class lutra.TimelinePhrase
---@field text string # may hold colours
---@field width integer

---@param phrases lutra.TimelinePhrase[]
---@param between string
---@param room integer
---@return string[] # lines, broken only between phrases
function text.wrapped(phrases, between, room)
  local lines, used = {}, 0
  for _, phrase in ipairs(phrases) do
    used = used + #between + phrase.width
    if #lines == 0 or used > room then
      table.insert(lines, phrase.text)
      used = phrase.width
    else
      lines[#lines] = lines[#lines] .. between .. phrase.text
    end
  end
  return lines
end

---@param sentences string # in ASCII, with `_` for a space at which no line may break
---@param room integer
---@return string[] # lines
function text.paragraph(sentences, room)
  local words = {}
  for word in sentences:gmatch "%S+" do
    table.insert(words, { text = word:gsub("_", " "), width = #word })
  end
  return text.wrapped(words, " ", room)
end

return text
