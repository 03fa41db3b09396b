-- Makes `require` find formats, models and layouts on the search path, and tells users of their
-- copies of files that lutra no longer has.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

local modules = {}

local KINDS = lists.set { "formats", "models", "layouts" }

---For each file of an earlier release that is gone, or is no longer used, those that do its work.
---@type table<string, string[]>
modules.SUCCESSORS = {
  ["formats/common/scheduler"] = { "models/kernel" },
  ["formats/ftrace/kernel"] = { "formats/ftrace/payloads", "models/kernel" },
  ["formats/ftrace/markers"] = { "formats/common/atrace", "models/markers" },
  ["formats/ftrace/tasks"] = { "models/ffrt" },
  ["formats/lttng/kernel"] = { "formats/lttng/linux", "models/kernel" },
  ["formats/pocl/commands"] = { "models/pocl" },
  ["formats/pocl/lttng"] = { "formats/lttng/pocl", "models/pocl" },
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
---@param path string
---@param bundled string
---@param file string
---@return function
local function loader_of_copy(path, bundled, file)
  return function(...)
    local ok, result = xpcall(search.load(path), errors.as_failure, ...)
    if ok then
      return result
    elseif not result.retired then
      error(result)
    end
    local warning =
      "%s is no longer loaded, because %s; move it away, and make your change again in a new copy of %s"
    settings.log:warn_once(warning:format(path, succession(result.retired), file))
    return search.load(bundled)(...)
  end
end

---For `package.searchers`.
---@param module string
---@return function? loader
---@return string? path
function modules.searcher(module)
  local kind, name = split(module)
  if not kind then
    return nil
  end
  local file, path = kind .. "/" .. name, search.find(kind, name)
  if not path and modules.SUCCESSORS[file] then
    local failure = errors.as_failure(succession(file))
    failure.retired = file
    error(failure)
  end
  local bundled = path and search.find_bundled(kind, name)
  if bundled and bundled ~= path then
    return loader_of_copy(path --[[@as string]], bundled, file), path
  end
  return path and search.load(path), path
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
    if split(module) then
      package.loaded[module] = nil
    end
  end
end

return modules
