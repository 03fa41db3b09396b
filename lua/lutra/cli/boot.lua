-- The first Lua that runs. It sets up `require`, then gives the command line's exit status.
local modules = require "lutra.trace.modules"
local new_log = require "lutra.trace.log"
local settings = require "lutra.base.settings"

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
  settings.binary, settings.home, settings.log = binary, home, new_log()
  table.insert(package.searchers, 2, modules.searcher)
  require "lutra" -- the classes are whole only with all their layers
  return require("lutra.cli").main { ... }
end
