-- The register of public functions, for `help`, completion and suggestions.
local core = require "lutra.core"
local errors = require "lutra.base.errors"

local api = {}

---Each public function's name in the manual, such as "t:where".
---@type table<function, string>
api.titles = {}

---The public functions, by the prefix of their titles.
---@type table<string, table<string, function>>
api.members = {}

---Makes the functions of a module or class public, but for those that start with "_". A misuse then
---finds the script's line even when the script ends with `return api(...)`.
---@generic T: table
---@param functions T
---@param prefix string # "lutra.", or for methods a name for the object and ":"
---@param class? table # the objects' metatable, unless that is `functions`
---@return T
function api.publish(functions, prefix, class)
  local members = api.members[prefix] or {}
  local known_names = errors.known_names.field
  if prefix:find ":$" then
    class, known_names = class or functions, errors.known_names.method
  else
    class = nil
  end
  for name, value in pairs(functions) do
    if type(value) == "function" and not name:find "^_" then
      members[name] = core.keep_caller(value, class, function()
        errors.misuse("%s is a method; call it with a colon, as in %s%s(...)", name, prefix, name)
      end)
      functions[name], api.titles[members[name]] = members[name], prefix .. name
      table.insert(known_names, name)
    end
  end
  api.members[prefix] = members
  return functions
end

---Lets a higher layer give public methods to a lower one's class.
---@param functions table # the class's own
---@param more table<string, function>
---@param prefix string
---@param class? table
function api.extend(functions, more, prefix, class)
  for name, method in pairs(api.publish(more, prefix, class or functions)) do
    rawset(functions, name, method)
  end
end

return api
