-- The first Lua that runs. It sets up `require`, then gives the command line's exit status.
local binary, home = ...

-- Lua's default paths end in the working directory, from which lutra runs no code.
---@param path string
---@return string
local function absolute_only(path)
  return (path:gsub(";%./[^;]*", ""))
end

package.path = ("%s/lua/?.lua;%s/lua/?/init.lua;%s"):format(home, home, absolute_only(package.path))
package.cpath = absolute_only(package.cpath)

local settings = require "lutra.settings"
settings.binary, settings.home = binary, home
table.insert(package.searchers, 2, require("lutra.search").searcher)

return require("lutra.cli").main { select(3, ...) }
