local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local folders = require "lutra.base.folders"
local formats = require "lutra.trace.format"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local modules = require "lutra.trace.modules"
local overrides = require "lutra.trace.overrides"
local rules = require "lutra.read.rule"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

---The messages of the mistakes that were found, so that each is told once.
---@type table<string, true>
local mistakes = {}

---@param check function
---@param ... any # its arguments
---@return any # its result, unless it finds a mistake
local function attempt(check, ...)
  local ok, result = xpcall(check, errors.as_failure, ...)
  if ok then
    return result
  elseif not mistakes[tostring(result)] then
    mistakes[tostring(result)] = true
    settings.log:say(tostring(result))
  end
end

---Loading a file is what checks it, and makes its rules.
local function load_everything()
  modules.forget()
  for _, name in ipairs(search.names "formats") do
    attempt(function()
      formats.completed(formats.named(name))
    end)
  end
  for _, name in ipairs(search.names "scripts") do
    attempt(commands.named, name)
  end
  for _, message in ipairs(lists.extend(overrides.without_effect(), overrides.astray())) do
    attempt(errors.fail, message)
  end
  for _, root in ipairs(search.missing_roots()) do
    settings.log:say(("LUTRA_PATH names %s, which is no folder"):format(root))
  end
  for _, file in ipairs(search.own_files()) do
    if file.kind == "lib" then
      attempt(require, (file.name:gsub("/", ".")))
    elseif file.kind ~= "scripts" then
      attempt(require, "lutra." .. file.title:gsub("/", "."))
    end
  end
end

---@return string[] # the user's folders of specs
local function spec_folders()
  local found = {}
  for _, root in ipairs(search.own_roots()) do
    if lfs.attributes(root .. "/spec") then
      table.insert(found, root .. "/spec")
    end
  end
  return found
end

---@param place string # a spec file, or a folder of them
---@return string[]
local function specs_in(place)
  local mode = lfs.attributes(place, "mode")
    or errors.fail(("%s: no such file or folder"):format(place))
  if mode ~= "directory" then
    return { place }
  end
  local found = {}
  for _, path in ipairs(folders.files(place)) do
    if path:find "_spec%.lua$" then
      table.insert(found, path)
    end
  end
  return found
end

---@param given string[]
---@return string[] # the spec files
local function spec_files(given)
  local places, found = given, {}
  if #given == 0 then
    places = spec_folders()
  end
  for _, place in ipairs(places) do
    lists.extend(found, specs_in(place))
  end
  if #given > 0 and #found == 0 then
    errors.fail(("%s has no file that ends in _spec.lua"):format(given[1]))
  end
  return found
end

local NO_BUSTED = "busted is missing; install it for Lua 5.4: apt-get install lua-busted, or "
  .. "luarocks --lua-version 5.4 install busted"

---@param arguments string[]
---@return boolean # whether all passed
local function run_busted(arguments)
  local is_there, compatibility = pcall(require, "busted.compatibility")
  if not is_there then
    errors.fail(NO_BUSTED)
  end
  local ended = {} -- raised where busted would end the process
  function compatibility.exit(status)
    ended.status = status
    error(ended)
  end
  _G.arg = lists.extend(
    { "--config-file=" .. settings.home .. "/lua/lutra/cli/builtin/busted_settings.lua" },
    arguments
  )
  local ok, problem =
    pcall(require "busted.runner", { standalone = false, output = "plainTerminal" })
  if not ok and problem ~= ended then
    error(problem, 0)
  end
  return ok or ended.status == 0
end

---@class lutra.TestOptions: lutra.Options
---@field paths string[]
---@field filter? string

return commands.define {
  summary = "Check your files and their rules' samples, and run your specs with busted",
  group = "extend",
  description = "It exits 3 if anything fails. lutra new test NAME writes a first spec.",
  input = false,
  own_output = true,
  options = {
    {
      "paths",
      many = true,
      value = "PATH",
      help = "spec files, or folders of them (default: spec/ in your folders on the search path)",
    },
    {
      "--filter",
      value = "PATTERN",
      help = "run only the specs whose names match this Lua pattern",
    },
  },
  ---@param options lutra.TestOptions
  run = function(_, options)
    local specs, made = spec_files(options.paths), rules.record()
    load_everything()
    local arguments = lists.extend({}, specs)
    if options.filter then
      table.insert(arguments, 1, "--filter=" .. options.filter)
    end
    local has_passed = #specs == 0 or run_busted(arguments)
    local samples = 0
    for _, rule in ipairs(made) do
      samples = samples + (attempt(rules.check, rule) or 0)
    end
    local summary =
      "Spec files: %d. Samples that match their rules: %d. Mistakes in files or samples: %d."
    local count = #lists.sorted_keys(mistakes)
    print(summary:format(#specs, samples, count))
    if count > 0 or not has_passed then
      return nil, nil, "the tests failed"
    end
  end,
}
