-- What the manual says of a trace's tables and columns.
--
-- Each section of the page is a group of tables, and starts by naming its formats, unless it is for
-- all. The columns before its first table are common to the group.
local lists = require "lutra.base.lists"
local manual = require "lutra.cli.repl.manual"

local glossary = {}

---@class lutra.TableEntry
---@field part lutra.ManualPart
---@field group lutra.ManualPart

---@param text string
---@param name string
---@return boolean
local function has_in_code(text, name)
  return text:find("`" .. name .. "`", 1, true) ~= nil
end

---@param group lutra.ManualPart
---@param format string
---@return boolean
local function is_for(group, format)
  local formats = manual.opening(group):match "^Formats: ([^.]*)"
  return not formats or has_in_code(formats, format)
end

---The table's entries for a format. If it has none, as a user's format may not, those for any other.
---@param format? string
---@param name string
---@return lutra.TableEntry[]
local function entries_of(format, name)
  local own, others = {}, {}
  for _, group in ipairs(manual.sections "reference/tables") do
    for _, part in ipairs(group.parts) do
      local entry, is_named = { part = part, group = group }, has_in_code(part.title, name)
      if is_named and format and is_for(group, format) then
        table.insert(own, entry)
      elseif is_named then
        table.insert(others, entry)
      end
    end
  end
  if #own > 0 then
    return own
  end
  return { others[1] }
end

---@param part lutra.ManualPart
---@param column string
---@return string?
local function meaning_in(part, column)
  for _, cells in ipairs(manual.rows(part)) do
    if has_in_code(cells[1], (column:gsub("^counter%d$", "counter1"))) then
      return cells[2]
    end
  end
end

---@param format? string
---@param name string
---@return string? # what a row of the table is
function glossary.table(format, name)
  local openings = lists.map(entries_of(format, name), function(entry)
    return manual.opening(entry.part)
  end)
  if #openings > 0 then
    return table.concat(openings, " ")
  end
end

---@param format? string
---@param name string # of a table
---@param column string
---@return string?
function glossary.column(format, name, column)
  for _, entry in ipairs(entries_of(format, name)) do
    local meaning = meaning_in(entry.part, column) or meaning_in(entry.group, column)
    if meaning then
      return meaning
    end
  end
end

---@param column string
---@return string[][] # for each table or group that has such a column: where it is, and its meaning
function glossary.uses_of(column)
  local uses = {}
  for _, group in ipairs(manual.sections "reference/tables") do
    for _, part in ipairs(lists.extend({ group }, group.parts)) do
      local meaning = meaning_in(part, column)
      if meaning and (part == group or part.title:find "^`") then
        table.insert(uses, { ("%s, in %s"):format(column, part.title), meaning })
      end
    end
  end
  return uses
end

return glossary
