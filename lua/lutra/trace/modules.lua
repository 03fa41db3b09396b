-- Makes `require` find formats, models, layouts and shared code on the search path, and tells users of their
-- copies of files that lutra no longer has.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local overrides = require "lutra.trace.overrides"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

local modules = {}

local KINDS = lists.set { "formats", "models", "layouts" }

---For each file of an earlier release that is gone, or is no longer used, those that do its work.
---@type table<string, string[]>
modules.SUCCESSORS = {
  ["formats/common/scheduler"] = { "models/kernel" },
  ["formats/ftrace/kernel"] = { "formats/ftrace/events", "models/kernel" },
  ["formats/ftrace/markers"] = { "formats/common/atrace", "models/markers" },
  ["formats/ftrace/tasks"] = { "models/ffrt" },
  ["formats/lttng/kernel"] = { "formats/lttng/linux", "models/kernel" },
  ["formats/pocl/commands"] = { "models/pocl" },
  ["formats/pocl/lttng"] = { "formats/lttng/pocl", "models/pocl" },
  ["formats/simgrid/replay"] = { "formats/simgrid/moves" },
}

---@param module string
---@return lutra.Kind? # nil for a module that is not on the search path
---@return string name
local function split(module)
  local kind, name = module:match "^lutra%.(%a+)%.(.+)"
  return KINDS[kind] and kind or nil, ((name or ""):gsub("%.", "/"))
end

---@param file string # such as "formats/ftrace/kernel"
---@return string
local function succession(file)
  return ("%s has given way to %s"):format(file, table.concat(modules.SUCCESSORS[file], " and "))
end

---A copy from an earlier release may require a file that is gone. The bundled one then serves.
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
    elseif not result.retired then
      error(result)
    end
    local warning =
      "%s is no longer loaded, because %s; move it away, and make your change again in a new copy of %s/%s"
    settings.log:warn_once(warning:format(path, succession(result.retired), kind, name))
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
  if not path and modules.SUCCESSORS[title] then
    local failure = errors.as_failure(succession(title))
    failure.retired = title
    error(failure)
  elseif not path then
    return nil
  end
  overrides.refuse_circle(title)
  shared[module] = kind == "lib" or nil
  return loader_of(kind, name, path), path
end

---Warns of each copy whose successor has been loaded in its place.
function modules.warn_of_retired_copies()
  for _, file in ipairs(lists.sorted_keys(modules.SUCCESSORS)) do
    local name, successor = file:match "/(.*)", modules.SUCCESSORS[file][1]
    local path = package.loaded["lutra." .. successor:gsub("/", ".")]
      and search.find("formats", name)
    if path and path ~= search.find_bundled("formats", name) then
      local warning =
        "%s is no longer loaded: %s; make your change again there, and remove this copy"
      if package.loaded["lutra." .. file:gsub("/", ".")] then
        warning =
          "%s is used only by your own files that require it: %s, so make your change there too"
      end
      settings.log:warn_once(warning:format(path, succession(file)))
    end
  end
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
