local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local formats = require "lutra.trace.format"
local models = require "lutra.trace.model"
local new_builder = require "lutra.table.builder"
local search = require "lutra.trace.search"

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
  summary = "List the commands, formats and models, and where each comes from",
  input = false,
  run = function()
    local rows = new_builder { "kind:text", "name:text", "from:text", "summary:text" }
    for _, name in ipairs(commands.names()) do
      rows:add("command", name, origin("scripts", name), summary(commands.named, name))
    end
    for _, name in ipairs(search.names "formats") do
      rows:add("format", name, origin("formats", name), summary(formats.named, name))
    end
    for _, name in ipairs(search.names "models") do
      rows:add("model", name, origin("models", name), summary(models.named, name))
    end
    return rows:finish()
  end,
}
