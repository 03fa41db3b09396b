-- Tables, with all their operations. This module is also how the layers above reach their columns.
local api = require "lutra.base.api"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

---@class lutra.Table
local Table = require "lutra.table.class"

require "lutra.table.ops"
require "lutra.table.sort"
require "lutra.table.joins"
require "lutra.table.computed"
require "lutra.table.concat"
require "lutra.table.deferred_rows"
require "lutra.table.groups"
require "lutra.table.matching"
require "lutra.table.arrange"
require "lutra.table.notes"
require "lutra.table.time"
require "lutra.table.sketch"
require "lutra.table.spans"
require "lutra.table.trees"

---How many rows have a value in each range: `from`, up to but without `to`.
---@param expression string
---@param bins? integer # at most about so many, of one width; else they grow where the values vary widely
---@return lutra.Table
function Table:histogram(expression, bins)
  return require("lutra.table.histogram").count(self, expression, bins)
end

---With the column `bar`, which draws each value for a terminal.
---@param expression string
---@param width? integer # of the longest
---@return lutra.Table
function Table:bars(expression, width)
  return require("lutra.table.histogram").bars(self, expression, width)
end

-- `t.dur` or `t[1]` would otherwise be nil, and a loop over `ipairs(t)` would do nothing.
setmetatable(Table, {
  __index = function(_, key)
    if type(key) ~= "string" then
      errors.misuse "a table is not a list; use t:record(row), t:records() or t:rows()"
    elseif not key:find "^_" then
      local nearest = errors.nearest(key, lists.sorted_keys(api.members["t:"]))
      local hint = ""
      if nearest then
        hint = ("did you mean '%s'? "):format(nearest)
      end
      errors.misuse("a table has no method '%s'; %sfor a column, use t:values '%s'", key, hint, key)
    end
  end,
})

api.publish(Table, "t:")

local tables = {
  new = Table._new,
  is = Table._is,
  expect = Table._expect,
  copy = Table._copy,
  column = Table._column,
  held = Table._held,
  evaluate = Table._evaluate,
  names_with_raw = Table._all_names,
}

---No rows and no columns.
tables.NOTHING = Table._new(0, {}, {})

---@param rows lutra.Table
---@return string[] # of the columns, in order; not to be changed
function tables.names(rows)
  return rows._names
end

---Whether `raw` says where each row lies in the input.
---@param rows lutra.Table
---@return boolean
function tables.knows_places(rows)
  return rows:_places() ~= nil
end

---@param methods table<string, function> # public ones, but for metamethods
function tables.extend(methods)
  api.extend(Table, methods, "t:")
end

return tables
