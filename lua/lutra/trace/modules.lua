-- Makes `require` find formats, models, analyses, layouts and shared code on the search path.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local overrides = require "lutra.trace.overrides"
local search = require "lutra.trace.search"

local modules = {}

local KINDS = lists.set { "formats", "models", "analyses", "layouts" }

---@param module string
---@return lutra.Kind
---@return string name
local function split(module)
  local kind, name = module:match "^lutra%.(%a+)%.(.+)"
  if not KINDS[kind] then
    return "lib", (module:gsub("%.", "/"))
  end
  return kind, (name:gsub("%.", "/"))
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
  local title, path = kind .. "/" .. name, search.find(kind, name)
  if not path and kind ~= "lib" then
    errors.misuse("no file %s is on the search path", title)
  elseif not path then
    return nil
  end
  overrides.refuse_circle(title)
  if kind == "lib" then
    shared[module] = true
  end
  return function(...)
    return overrides.load(kind, name, path --[[@as string]], ...)
  end, path
end

---Makes the next `require` of each read its file again.
function modules.forget()
  for module in pairs(package.loaded) do
    if split(module) ~= "lib" or shared[module] then
      package.loaded[module] = nil
    end
  end
end

return modules
