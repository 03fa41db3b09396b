-- Tables as forests, in which the column `parent` holds the number of an earlier row.
local core = require "lutra.core"
local errors = require "lutra.base.errors"

---@class lutra.Table
local Table = require "lutra.table.class"

local IS_WHOLE = { int = true, uint = true, null = true }

---@param rows lutra.Table
---@return lutra.Column
local function parents_of(rows)
  local parents = rows:_column "parent"
  if not IS_WHOLE[parents:type()] then
    errors.misuse "the column 'parent' must hold the numbers of rows"
  end
  return parents
end

---Adds `node`, which is equal in rows whose paths from the root have the same keys.
---@param keys? lutra.Definitions
---@return lutra.Table
function Table:paths(keys)
  return self:_extended({ "node" }, { core.paths((self:_groups(keys)), parents_of(self)) })
end

---Adds `depth`; `order`, in which each row is followed by the `size` - 1 rows below it; and whether a row above it has
---its keys, as `is_repeated`.
---@param keys? lutra.Definitions
---@return lutra.Table
function Table:preorder(keys)
  local columns = { core.preorder((self:_groups(keys)), parents_of(self)) }
  return self:_extended({ "depth", "order", "size", "is_repeated" }, columns)
end
