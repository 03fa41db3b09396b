-- The table class, with all its operations.
local errors = require "lutra.errors"
local files = require "lutra.files"
local formats = require "lutra.write.formats"
local lists = require "lutra.lists"

---@class lutra.Table
local Table = require "lutra.table.class"

require "lutra.table.ops"
require "lutra.table.groups"
require "lutra.table.spans"

---Writes the table to an open file.
---@param file file*
---@param format? "table"|"csv"|"json"|"jsonl" # "table", for people, unless given
---@param filters? table<string, string> # for people: how to write some columns, as in a template
function Table:write(file, format, filters)
  local writer = formats[format or "table"]
    or errors.misuse("%s", errors.unknown("output format", format, lists.sorted_keys(formats)))
  if io.type(file) ~= "file" then
    errors.misuse "write needs an open file, such as io.stdout"
  end
  writer(file, self, filters)
end

---What `write` would write, as a string.
---@param format? "table"|"csv"|"json"|"jsonl"
---@return string
function Table:render(format)
  return files.capture(function(file)
    self:write(file, format)
  end)
end

local ROWS_SHOWN = 20

---@return string
function Table:__tostring()
  local count = ("(%d row%s%s)"):format(
    #self,
    #self == 1 and "" or "s",
    #self > ROWS_SHOWN and (", the first %d shown"):format(ROWS_SHOWN) or ""
  )
  return self:head(ROWS_SHOWN):render() .. count
end

return errors.public(Table)
