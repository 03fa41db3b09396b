-- A query in a form that can be searched for words and brackets.
local lpeg = require "lpeg"

local P, Cs = lpeg.P, lpeg.Cs

---@param opening string
---@param closing string
---@param filler string
---@return any pattern
local function blanked(opening, closing, filler)
  return P(opening)
    * (1 - P(closing)) ^ 0
    * P(closing) ^ -1
    / function(part)
      return filler:rep(#part)
    end
end

local QUOTED = blanked("'", "'", "_")
  + blanked('"', '"', "_")
  + blanked("`", "`", "_")
  + blanked("[", "]", "_")
local COMMENT = blanked("--", "\n", " ") + blanked("/*", "*/", " ")
local MASK = Cs((QUOTED + COMMENT + 1) ^ 0)

---@param text string
---@return string # as long, in lower case, with no comments and nothing in quotes
return function(text)
  return MASK:match(text):lower()
end
