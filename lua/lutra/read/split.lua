-- The pieces of a text between its separators.
local core = require "lutra.core"
local errors = require "lutra.base.errors"

---@class lutra.SplitSpec
---@field [1] string # the separator
---@field unless_before? string # a separator that this follows is part of a piece
---@field backwards? boolean # the last piece comes first

---@class lutra.Split
---@field package _spec lutra.SplitSpec
local Split = {}
Split.__index = Split

---@param _ lutra.Table
---@param texts lutra.Column
---@return lutra.Column[]? # as `t:explode` takes them
---@return string[]|string # the names of the fields, or the problem
function Split:_explode(_, texts)
  local spec = self._spec
  local columns, problem =
    core.split_texts(texts, spec[1], spec.unless_before or "", spec.backwards)
  return columns, problem or {}
end

---@param spec lutra.SplitSpec
---@return lutra.Split
return function(spec)
  errors.expect_keys(spec, { "unless_before", "backwards" }, "split")
  errors.expect(spec[1], "string", "the separator")
  errors.expect(spec.unless_before, "string|nil", "`unless_before`")
  if spec[1] == "" then
    errors.misuse "the separator must not be empty"
  end
  return setmetatable({ _spec = spec }, Split)
end
