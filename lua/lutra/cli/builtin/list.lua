local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local formats = require "lutra.trace.format"
local lists = require "lutra.base.lists"
local models = require "lutra.trace.model"
local new_builder = require "lutra.table.builder"
local overrides = require "lutra.trace.overrides"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

---@param kind lutra.Kind
---@param name string
---@param own_files lutra.File[]
---@return string
local function origin(kind, name, own_files)
  local path = search.find(kind, name)
  if not path or path ~= search.find_bundled(kind, name) then
    return path or "built in"
  end
  local changed = {}
  for _, file in ipairs(own_files) do
    local folder = file.title:match "^[^/]*/[^/]*"
    local is_part = folder == kind .. "/" .. name
      or (kind == "scripts" and folder == "layouts/" .. name)
    local is_used = lists.has(search.find_all(file.kind, file.name), file.path)
    if is_part and is_used and search.find_bundled(file.kind, file.name) then
      table.insert(changed, file.path)
    end
  end
  if #changed == 0 then
    return "bundled"
  end
  return "changed by " .. table.concat(changed, " and ")
end

---@param file lutra.File
---@return string? # what it does to the others of its name; nil if there are none
local function effect_of(file)
  local hider, paths = overrides.hider_of(file), search.find_all(file.kind, file.name)
  if hider then
    return ("has no effect: %s replaces it"):format(hider)
  end
  for place, path in ipairs(paths) do
    local other = paths[place + 1]
    if path == file.path and other then
      if other == search.find_bundled(file.kind, file.name) then
        other = "the bundled file"
      end
      if overrides.original_named_in(path) then
        return "adds to " .. other
      end
      return "a copy that replaces " .. other
    end
  end
end

---@param load fun(name: string): { summary: string }
---@param name string
---@return string
local function summary(load, name)
  local ok, result = xpcall(load, errors.as_failure, name)
  if ok then
    return result.summary
  end
  return "broken: " .. tostring(result)
end

return commands.define {
  summary = "List the commands, formats, models, analyses, layouts, overrides and copies",
  group = "extend",
  input = false,
  run = function()
    local rows = new_builder { "kind:text", "name:text", "from:text", "summary:text" }
    local own_files = search.own_files()
    for _, name in ipairs(commands.names()) do
      rows:add("command", name, origin("scripts", name, own_files), summary(commands.named, name))
    end
    for _, name in ipairs(search.names "formats") do
      rows:add("format", name, origin("formats", name, own_files), summary(formats.named, name))
    end
    for _, name in ipairs(search.names "models") do
      rows:add("model", name, origin("models", name, own_files), summary(models.named, name))
    end
    for _, name in ipairs(search.names "analyses") do
      rows:add("analysis", name, origin("analyses", name, own_files), nil)
    end
    for _, name in ipairs(search.names "layouts") do
      rows:add("layout", name, origin("layouts", name, own_files), nil)
    end
    for _, file in ipairs(own_files) do
      local effect = effect_of(file)
      if effect then
        rows:add("override", file.title, file.path, effect)
      elseif file.kind == "lib" then
        rows:add("library", file.title, file.path, nil)
      end
    end
    for _, message in ipairs(lists.extend(overrides.without_effect(), overrides.astray())) do
      settings.log:warn_once(message)
    end
    return rows:finish()
  end,
}
