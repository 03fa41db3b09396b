-- What a reader must know of a result, such as that rows are left out. A note belongs to one table, and
-- no operation but these two passes it on.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

---@class lutra.Table
local Table = require "lutra.table.class"

---@type table<lutra.Table, string[]>
local notes = setmetatable({}, { __mode = "k" })

---@return string[]
function Table:notes()
  return lists.extend({}, notes[self] or {})
end

---@param rows lutra.Table
---@param from lutra.Table # whose notes it keeps
---@param text string
---@return lutra.Table
local function noted(rows, from, text)
  local copy = rows:_extended({}, {})
  notes[copy] = lists.extend(from:notes(), { text })
  return copy
end

---The same rows, with a sentence that is shown with them.
---@param text? string # nil adds none
---@return lutra.Table
function Table:with_note(text)
  errors.expect(text or nil, "string|nil", "a note")
  return text and noted(self, self, text) or self
end

---The first rows, with a note on how many there are, if any are left out.
---@param count integer
---@return lutra.Table
function Table:top(count)
  local first = self:head(count)
  if #first == #self then
    return self
  end
  return noted(
    first,
    self,
    ("These are the first %d of %d rows; --top 0 shows all."):format(#first, #self)
  )
end
