local commands = require "lutra.command"
local errors = require "lutra.errors"
local formats = require "lutra.format"
local new_builder = require "lutra.table.builder"
local search = require "lutra.search"

---@param kind lutra.Kind
---@param name string
---@return string
local function origin(kind, name)
  local path = search.find(kind, name)
  return path and (path == search.find_bundled(kind, name) and "bundled" or path) or "built in"
end

---@param load fun(name: string): { summary: string }
---@param name string
---@return string
local function summary(load, name)
  local ok, result = xpcall(load, errors.as_failure, name)
  return ok and result.summary or "broken: " .. tostring(result)
end

return commands.define {
  summary = "List the commands and formats, and where each comes from",
  input = false,
  run = function()
    local rows = new_builder { "kind:text", "name:text", "from:text", "summary:text" }
    for _, name in ipairs(commands.names()) do
      rows:add("command", name, origin("scripts", name), summary(commands.named, name))
    end
    for _, name in ipairs(search.names "formats") do
      rows:add("format", name, origin("formats", name), summary(formats.named, name))
    end
    return rows:finish()
  end,
}
