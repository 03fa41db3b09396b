-- The first Lua that runs. It sets up `require`, then gives the command line's exit status.
local search = require "lutra.search"
local settings = require "lutra.settings"

-- Lua's default paths end in the working directory, from which lutra runs no code.
---@param path string
---@return string
local function absolute_only(path)
  return (path:gsub(";%./[^;]*", ""))
end

---@param binary string
---@param home string
---@param ... string # the arguments
---@return integer status
return function(binary, home, ...)
  package.path, package.cpath = absolute_only(package.path), absolute_only(package.cpath)
  settings.binary, settings.home = binary, home
  table.insert(package.searchers, 2, search.searcher)
  return require("lutra.cli").main { ... }
end
