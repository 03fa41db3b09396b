-- Makes `require` find formats, models, layouts and shared code on the search path.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local overrides = require "lutra.trace.overrides"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

local modules = {}

local KINDS = lists.set { "formats", "models", "analyses", "layouts" }

---@param module string
---@return lutra.Kind? # nil for a module that is not on the search path
---@return string name
local function split(module)
  local kind, name = module:match "^lutra%.(%a+)%.(.+)"
  return KINDS[kind] and kind or nil, ((name or ""):gsub("%.", "/"))
end

---A copy that a user has stored may require a file that lutra no longer has. The bundled one then serves.
---@param kind lutra.Kind
---@param name string
---@param path string
---@return function
local function loader_of(kind, name, path)
  local bundled = not search.is_bundled(kind, path) and search.find_bundled(kind, name)
  return function(...)
    if not bundled then
      return overrides.load(kind, name, path, ...)
    end
    local ok, result = xpcall(overrides.load, errors.as_failure, kind, name, path, ...)
    if ok then
      return result
    elseif not result.missing_file then
      error(result)
    end
    local warning = "%s is not loaded, because it requires %s, which this lutra does not have; "
      .. "move it away, and make your change again in a new copy of %s/%s"
    settings.log:warn_once(warning:format(path, result.missing_file, kind, name))
    return overrides.load(kind, name, bundled, ...)
  end
end

---The modules that have been loaded from a `lib` folder.
---@type table<string, true>
local shared = {}

---For `package.searchers`.
---@param module string
---@return function? loader
---@return string? path
function modules.searcher(module)
  local kind, name = split(module)
  if not kind then
    kind, name = "lib", module:gsub("%.", "/")
  end
  local title, path = kind .. "/" .. name, search.find(kind, name)
  if not path and kind ~= "lib" then
    local failure = errors.as_failure(("no file %s is on the search path"):format(title))
    failure.missing_file = title
    error(failure)
  elseif not path then
    return nil
  end
  overrides.refuse_circle(title)
  shared[module] = kind == "lib" or nil
  return loader_of(kind, name, path), path
end

---Makes the next `require` of each read its file again.
function modules.forget()
  for module in pairs(package.loaded) do
    if split(module) or shared[module] then
      package.loaded[module] = nil
    end
  end
end

return modules
