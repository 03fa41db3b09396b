-- A condition that may be meant for a later table: the --where of a command that does not say which columns only its
-- answer has. The first table that it is tried on decides.
local optional = {}

---@class lutra.OptionalCondition
---@field text string
---@field fits fun(rows: lutra.Table): boolean
---@field applies? boolean # once it has been tried

---@type lutra.OptionalCondition?
local current

---@param condition? lutra.OptionalCondition
---@return table # to be closed, which ends it
function optional.offer(condition)
  local outer = current
  current = condition
  return setmetatable({}, {
    __close = function()
      current = outer
    end,
  })
end

---@param rows lutra.Table
---@param text string
---@return boolean # whether `where` is to keep all the rows
function optional.is_waived(rows, text)
  if not current or current.text ~= text then
    return false
  elseif current.applies == nil then
    current.applies = current.fits(rows)
  end
  return not current.applies
end

return optional
