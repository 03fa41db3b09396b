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

---Each mistake once, in the order in which they were found.
---@type table<string|integer, any>
local mistakes = {}

---@param check function
---@param ... any # its arguments
---@return any # its result, unless it finds a mistake
local function attempt(check, ...)
  local ok, result = xpcall(check, errors.as_failure, ...)
  if ok then
    return result
  elseif not mistakes[tostring(result)] then
    mistakes[#mistakes + 1], mistakes[tostring(result)] = tostring(result), true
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
    local module = file.kind == "lib" and file.name or "lutra/" .. file.title
    local _ = file.kind == "scripts" or attempt(require, (module:gsub("/", ".")))
  end
end

---@param given string[]
---@return string[] # the spec files
local function spec_files(given)
  local places = lists.map(search.own_roots(), function(root)
    return lfs.attributes(root .. "/spec") and root .. "/spec" or nil
  end)
  local found = {}
  for _, place in ipairs(#given > 0 and given or places) do
    local mode = lfs.attributes(place, "mode")
      or errors.fail(("%s: no such file or folder"):format(place))
    for _, path in ipairs(mode == "directory" and folders.files(place) or { place }) do
      found[#found + 1] = (path == place or path:find "_spec%.lua$") and path or nil
    end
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
  run = function(_, options)
    local specs, made = spec_files(options.paths), rules.record()
    load_everything()
    local arguments = lists.extend({ options.filter and "--filter=" .. options.filter }, specs)
    local has_passed = #specs == 0 or run_busted(arguments)
    local samples = 0
    for _, rule in ipairs(made) do
      samples = samples + (attempt(rules.check, rule) or 0)
    end
    local summary =
      "Spec files: %d. Samples that match their rules: %d. Mistakes in files or samples: %d."
    print(summary:format(#specs, samples, #mistakes))
    return nil, nil, (#mistakes > 0 or not has_passed) and "the tests failed" or nil
  end,
}
