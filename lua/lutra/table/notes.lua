-- What a reader must know of a result, such as that rows are left out. A note belongs to one table, and
-- only these operations, `arranged` and `listed` pass it on.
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

---The same rows, with a sentence that is shown with them.
---@param text? string|string[] # or several, such as another table's notes; nil adds none
---@return lutra.Table
function Table:with_note(text)
  errors.expect(text or nil, "string|table|nil", "a note")
  local added = lists.of(text or nil)
  for _, note in ipairs(added) do
    errors.expect(note, "string", "a note")
  end
  if #added == 0 then
    return self
  end
  local copy = self:_extended({}, {})
  notes[copy] = lists.extend(self:notes(), added)
  return copy
end

---The same rows without their notes, or without only some.
---@param unwanted? string[]
---@return lutra.Table
function Table:without_notes(unwanted)
  errors.expect(unwanted, "table|nil", "the notes")
  local copy = self:_extended({}, {})
  notes[copy] = {}
  for _, note in ipairs(self:notes()) do
    if unwanted and not lists.has(unwanted, note) then
      table.insert(notes[copy], note)
    end
  end
  return copy
end

---The first rows, with a note on how many there are, if any are left out.
---@param count integer
---@return lutra.Table
function Table:top(count)
  local first = self:head(count)
  if #first == #self then
    return self
  end
  local cut = ("These are the first %d of %d rows; --top 0 shows all."):format(#first, #self)
  return first:with_note(self:notes()):with_note(cut)
end
