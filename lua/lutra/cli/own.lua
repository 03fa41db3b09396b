-- Putting files into the user's own folder. None is ever overwritten.
local cells = require "lutra.write.cells"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local lfs = require "lfs"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

---Tells an editor's language server where lutra's annotated library is.
---@return string
local function editor_settings()
  local library = cells.format(settings.home .. "/lua", "json")
  return ('{\n  "runtime.version": "Lua 5.4",\n  "workspace.library": [%s]\n}\n'):format(library)
end

---Writes all the files, or none if any exists, and prints their paths.
---@param list { path: string, text: string }[] # each path is within the folder
return function(list)
  local folder = search.user_folder()
    or errors.fail "set HOME or XDG_CONFIG_HOME to name your folder"
  for _, file in ipairs(list) do
    if lfs.symlinkattributes(folder .. "/" .. file.path) then
      errors.fail(("%s/%s exists already; edit it, or remove it first"):format(folder, file.path))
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
  for _, file in ipairs(list) do
    print(cells.show(folder .. "/" .. file.path))
  end
end
