local convert = require "lutra.formats.simgrid.convert"
local lutra = require "lutra"

---@param name string
---@return string # as the converted file is called, which is not compressed
local function unpacked(name)
  return (name:gsub("%.[gx]z$", ""):gsub("%.zst$", ""))
end

---@param files lutra.RankFile[]
---@return boolean # whether the list gives any a path that leads outside its folder
local function any_leads_outside(files)
  for _, file in ipairs(files) do
    if file.name:find "^/" or ("/" .. file.name):find "/%.%./" then
      return true
    end
  end
  return false
end

---A file keeps the path that the list gives it, unless any leads outside: then all go by their last part.
---@param files lutra.RankFile[]
---@param list string # the list's name, which none may have
---@return table<lutra.RankFile, string>
local function names_of(files, list)
  local names, taken, is_flat = {}, { [list] = true }, any_leads_outside(files)
  for _, file in ipairs(files) do
    local name = unpacked((file.name:gsub("^%./", "")))
    if is_flat then
      name = name:match "[^/]*$"
    end
    while taken[name] do
      name = name .. "." .. (file.rank or 0)
    end
    names[file], taken[name] = name, true
  end
  return names
end

return lutra.command {
  summary = "Convert an old SimGrid trace to the format of 3.20 and later",
  group = "convert",
  input = {
    name = "LIST",
    default = "-",
    help = "a list of the ranks' files, or one shared trace",
  },
  needs = { "actions", "findings", may_be_empty = true },
  own_output = true,
  options = {
    {
      "-o --output --output_path",
      value = "DIR",
      default = "converted_traces",
      help = "the folder to write",
    },
  },
  run = function(trace, options)
    local files, list = convert.files(trace), "list.txt"
    if files[1].path and trace.path ~= "-" then
      list = unpacked(trace.path:match "[^/]*$")
    end
    local names = names_of(files, list)
    convert.into(trace, options.output, names, function(save)
      save(list, function(out)
        for _, file in ipairs(files) do
          out:write(names[file], "\n")
        end
      end)
    end)
    print("Traces converted!\nResult directory:\n" .. options.output)
  end,
}
