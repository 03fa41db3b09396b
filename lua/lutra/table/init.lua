-- The table class, with all its operations.
local api = require "lutra.api"
local errors = require "lutra.errors"
local files = require "lutra.files"
local formats = require "lutra.write.formats"
local lists = require "lutra.lists"

---@class lutra.Table
local Table = require "lutra.table.class"

require "lutra.table.ops"
require "lutra.table.groups"
require "lutra.table.sketch"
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

---A row for each column: its type and unit, how many nulls and distinct values it has, and their range.
---@return lutra.Table
function Table:describe()
  return require("lutra.table.inspect").describe(self)
end

---How many rows have a value in each range: `from`, up to but without `to`.
---@param expression string
---@param bins? integer # at most about so many, of one width; else they grow where the values vary widely
---@return lutra.Table
function Table:histogram(expression, bins)
  return require("lutra.table.inspect").histogram(self, expression, bins)
end

---With the column `bar`, which draws each value for a terminal.
---@param expression string
---@param width? integer # of the longest
---@return lutra.Table
function Table:bars(expression, width)
  return require("lutra.table.inspect").bars(self, expression, width)
end

local ROWS_SHOWN = 20

---"3 rows", or "30 rows, the first 20 shown".
---@param shown integer
---@return string
function Table:_count_of(shown)
  local part = #self > shown and (", the first %d shown"):format(shown) or ""
  return ("%d row%s%s"):format(#self, #self == 1 and "" or "s", part)
end

---@return string
function Table:__tostring()
  return ("%s(%s)"):format(self:head(ROWS_SHOWN):render(), self:_count_of(ROWS_SHOWN))
end

-- `t.dur` or `t[1]` would otherwise be nil, and a loop over `ipairs(t)` would do nothing.
setmetatable(Table, {
  __index = function(_, key)
    if type(key) ~= "string" then
      errors.misuse "a table is not a list; use t:record(row), t:records() or t:rows()"
    elseif not key:find "^_" then
      local nearest = errors.nearest(key, lists.sorted_keys(api.members["t:"]))
      local hint = nearest and ("did you mean '%s'? "):format(nearest) or ""
      errors.misuse("a table has no method '%s'; %sfor a column, use t:values '%s'", key, hint, key)
    end
  end,
})

return api.publish(Table, "t:")
