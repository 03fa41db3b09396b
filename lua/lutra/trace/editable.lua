-- Loading a table that users edit, and refusing a mistake in it with the file that made it.
local errors = require "lutra.base.errors"
local overrides = require "lutra.trace.overrides"
local search = require "lutra.trace.search"

---Requires a file of the search path. What each of the user's files of that name returns must fit the shape.
---@param title string # such as "formats/pocl/phases"
---@param shape lutra.Shape
---@return any value
---@return any bundled # as it is with no override; the same table, if there is none
return function(title, shape)
  local kind, name = overrides.split(title)
  local is_checked = false
  local function check(value, path)
    local problem, place = require("lutra.base.schema").validate(value, shape)
    if problem and place == "" then
      errors.fail(("%s: %s"):format(path, problem))
    elseif problem then
      errors.fail(("%s: %s: %s"):format(path, place, problem))
    end
    is_checked = true
  end
  overrides.checks[title] = check
  local value = require("lutra." .. title:gsub("/", "."))
  local path, bundled = search.find(kind, name), search.find_bundled(kind, name)
  if path == bundled then
    return value, value
  elseif not is_checked then
    check(value, path)
  end
  if not bundled then
    return value, value
  end
  return value, overrides.load(kind, name, bundled)
end
