local commands = require "lutra.command"
local errors = require "lutra.errors"
local install = require "lutra.own"
local lfs = require "lfs"
local lists = require "lutra.lists"
local search = require "lutra.search"

---Adds every Lua file under a bundled folder, as a path such as "formats/ftrace/lines.lua".
---@param found table<string, string> # to where each really is
---@param folder string
---@param prefix string
local function gather(found, folder, prefix)
  for entry in lfs.dir(folder) do
    local path = folder .. "/" .. entry
    if entry:find "%.lua$" then
      found[prefix .. entry] = path
    elseif not entry:find "^%." and lfs.attributes(path, "mode") == "directory" then
      gather(found, path, prefix .. entry .. "/")
    end
  end
end

---@param path string # such as "formats/ftrace/lines.lua"
---@return string[] # that choose it: itself and its folders, with and without the kind
local function names_for(path)
  local names = {}
  for stop in path:gmatch "()[/.]" do
    local name = path:sub(1, stop - 1)
    if name:find "/" then
      lists.extend(names, { name, name:match "/(.*)" })
    end
  end
  return names
end

return commands.define {
  summary = "Copy a bundled command, format or layout into your folder, to edit it",
  description = "Your copy then takes the bundled one's place. NAME alone copies all of that name; "
    .. "scripts/NAME, formats/NAME, layouts/NAME or formats/NAME/FILE copies less.",
  input = false,
  own_output = true,
  options = { { "name", required = true, help = "such as top, ftrace or layouts/ffrt" } },
  run = function(_, options)
    local wanted, bundled, chosen, known = options.name:gsub("%.lua$", ""), {}, {}, {}
    for _, kind in ipairs { "scripts", "formats", "layouts" } do
      gather(bundled, search.bundled_folder(kind), kind .. "/")
    end
    for _, path in ipairs(lists.sorted_keys(bundled)) do
      lists.extend(known, names_for(path))
      if lists.set(names_for(path))[wanted] then
        local file <close> = assert(io.open(bundled[path], "rb"))
        chosen[#chosen + 1] = { path = path, text = file:read "a" }
      end
    end
    if #chosen == 0 then
      local nearest = errors.nearest(wanted, known)
      local hint = nearest and ("did you mean '%s'?"):format(nearest) or "see lutra list"
      errors.fail(("no bundled command, format or layout '%s'; %s"):format(wanted, hint), 2)
    end
    install(chosen)
  end,
}
