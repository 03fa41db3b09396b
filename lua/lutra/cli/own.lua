-- Putting files into the user's own folder. None is ever overwritten.
local cells = require "lutra.write.cells"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

local own = {}

local EDITOR_SETTINGS = [[
{
  "runtime.version": "Lua 5.4",
  "runtime.path": ["?.lua", "?/init.lua", "lib/?.lua", "lib/?/init.lua"],
  "diagnostics.globals": ["describe", "it", "before_each", "after_each"],
  "workspace.library": [%s]
}
]]

---Tells an editor's language server where lutra's annotated library is.
---@return string
local function editor_settings()
  local library = cells.format(settings.home .. "/lua", "json")
  return EDITOR_SETTINGS:format(library)
end

---Writes all the files, or none if any exists, and prints their paths. A record is lutra's own, and is
---replaced and not shown.
---@param list { path: string, text: string, is_record?: boolean }[] # each path is within the folder
function own.install(list)
  local folder = search.user_folder()
    or errors.fail "set HOME or XDG_CONFIG_HOME to name your folder"
  local shown = {}
  for _, file in ipairs(list) do
    if not file.is_record then
      table.insert(shown, folder .. "/" .. file.path)
    end
  end
  for _, path in ipairs(shown) do
    if lfs.symlinkattributes(path) then
      errors.fail(("%s exists already; edit it, or remove it first"):format(path))
    end
  end
  files.save_all(folder, function(save)
    for _, file in ipairs(list) do
      save(file.path, file.text)
    end
    if not lfs.symlinkattributes(folder .. "/.luarc.json") then
      save(".luarc.json", editor_settings())
    end
  end)
  for _, path in ipairs(shown) do
    print(cells.show(path))
  end
end

---@param file lutra.File
---@return string[] # that choose it: itself and its folders, with and without the kind
local function names_for(file)
  local names = {}
  for stop in file.relative:gmatch "()[/.]" do
    local name = file.relative:sub(1, stop - 1)
    if name:find "/" then
      lists.extend(names, { name, name:match "/(.*)" })
    end
  end
  return names
end

---@param given string # such as "ffrt", "layouts/ffrt" or "ftrace/lines"
---@return lutra.File[] # at least one, in the order of their paths
function own.bundled_called(given)
  local name, chosen, known = given:gsub("%.lua$", ""), {}, {}
  for _, file in ipairs(search.bundled_files()) do
    for _, choosing in ipairs(names_for(file)) do
      table.insert(known, choosing)
      if choosing == name then
        chosen[file.relative] = file
      end
    end
  end
  if not next(chosen) then
    local nearest, hint = errors.nearest(name, known), "see lutra list"
    if nearest then
      hint = ("did you mean '%s'?"):format(nearest)
    end
    errors.fail(
      ("no bundled command, format, model, analysis or layout '%s'; %s"):format(name, hint),
      2
    )
  end
  return lists.map(lists.sorted_keys(chosen), function(relative)
    return chosen[relative]
  end)
end

return own
