local convert = require "lutra.formats.simgrid.convert"
local lutra = require "lutra"

---A file keeps the path that the list gives it, unless any leads outside: then all go by their last part.
---@param files lutra.RankFile[]
---@param list string # the list's name, which none may have
---@return table<lutra.RankFile, string>
local function names_of(files, list)
  local flat = false
  for _, file in ipairs(files) do
    flat = flat or file.name:find "^/" ~= nil or ("/" .. file.name):find "/%.%./" ~= nil
  end
  local names, taken = {}, { [list] = true }
  for _, file in ipairs(files) do
    local name = (flat and file.name:match "[^/]*$" or file.name)
      :gsub("^%./", "")
      :gsub("%.gz$", "")
      :gsub("%.zst$", "")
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
    local files = convert.files(trace)
    local list = files[1].path
        and trace.path ~= "-"
        and trace.path:match("[^/]*$"):gsub("%.gz$", ""):gsub("%.zst$", "")
      or "list.txt"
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
