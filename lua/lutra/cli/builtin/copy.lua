local commands = require "lutra.cli.command"
local errors = require "lutra.base.errors"
local folders = require "lutra.base.folders"
local install = require "lutra.cli.own"
local lists = require "lutra.base.lists"
local modules = require "lutra.trace.modules"
local search = require "lutra.trace.search"

---@return table<string, string> # from each name such as "formats/ftrace/lines.lua" to its file
local function bundled_files()
  local found = {}
  for _, kind in ipairs(search.KINDS) do
    local folder = search.bundled_folder(kind)
    for _, path in ipairs(folders.files(folder)) do
      found[kind .. path:sub(#folder + 1)] = path:find "%.lua$" and path or nil
    end
  end
  return found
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

---@param path string
---@param wanted string[]
---@return boolean
local function is_among(path, wanted)
  for _, name in ipairs(names_for(path)) do
    if lists.has(wanted, name) then
      return true
    end
  end
  return false
end

return commands.define {
  summary = "Copy a bundled command, format, model or layout into your folder, to edit it",
  description = "Your copy then takes the bundled one's place. NAME alone copies all of that name; "
    .. "scripts/NAME, formats/NAME, models/NAME, layouts/NAME or formats/NAME/FILE copies less.",
  input = false,
  own_output = true,
  options = { { "name", required = true, help = "such as top, ftrace or layouts/ffrt" } },
  run = function(_, options)
    local wanted, bundled, chosen, known = options.name:gsub("%.lua$", ""), bundled_files(), {}, {}
    local successors = modules.SUCCESSORS[wanted] or modules.SUCCESSORS["formats/" .. wanted]
    for _, path in ipairs(lists.sorted_keys(bundled)) do
      lists.extend(known, names_for(path))
      if is_among(path, successors or { wanted }) then
        local file <close> = assert(io.open(bundled[path], "rb"))
        chosen[#chosen + 1] = { path = path, text = file:read "a" }
      end
    end
    if #chosen == 0 then
      local nearest = errors.nearest(wanted, known)
      local hint = nearest and ("did you mean '%s'?"):format(nearest) or "see lutra list"
      errors.fail(("no bundled command, format, model or layout '%s'; %s"):format(wanted, hint), 2)
    end
    install(chosen)
  end,
}
