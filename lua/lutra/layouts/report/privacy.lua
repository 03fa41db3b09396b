-- A page is meant to be sent on, so it does not say in which folders its files were.
local lutra = require "lutra"

local privacy = {}

---@alias lutra.Renames { old: string, new: string }[]

-- The options of `lutra.open` that name more files.
local PATH_OPTIONS = { "with", "symfs", "kallsyms" }

---@param traces lutra.Trace[]
---@return string # the deepest folder that holds them all, with its last slash; or ""
local function common_folder(traces)
  local folder = traces[1].path:match "^(.*/)[^/]" or ""
  for _, trace in ipairs(traces) do
    while trace.path:sub(1, #folder) ~= folder do
      folder = folder:match "^(.*/)[^/]*/$" or ""
    end
  end
  return folder
end

---@param traces lutra.Trace[]
---@return table<string, string> # for each path, what the page calls it. Runs keep the folders in which they differ
local function names_of(traces)
  local names, folder = {}, common_folder(traces)
  for _, trace in ipairs(traces) do
    for _, option in ipairs(PATH_OPTIONS) do
      local paths = trace.options[option]
      if type(paths) ~= "table" then
        paths = { paths }
      end
      for _, path in ipairs(paths) do
        names[path] = tostring(path):match "([^/]+)/*$"
      end
    end
  end
  for _, trace in ipairs(traces) do
    names[trace.path] = trace.path:sub(#folder + 1)
  end
  return names
end

---@param traces lutra.Trace[]
---@param filter? string # through which the page's text has gone, such as "html"
---@return lutra.Renames # for the paths as they are, and as a command has them; the longest first
function privacy.renames(traces, filter)
  local renames = {}
  local function add(old, new)
    table.insert(
      renames,
      { old = lutra.filter(old, filter or ""), new = lutra.filter(new, filter or "") }
    )
  end
  for path, name in pairs(names_of(traces)) do
    if path ~= name then
      add(lutra.command_line { path }, lutra.command_line { name })
      add(path:match "^(.-)/*$", name:match "^(.-)/*$")
    end
  end
  table.sort(renames, function(a, b)
    if #a.old ~= #b.old then
      return #a.old > #b.old
    end
    return a.old .. a.new < b.old .. b.new
  end)
  return renames
end

---@param text string
---@param rename { old: string, new: string }
---@return string # a path counts only where it starts a word, so that one such as /td leaves the markup alone
local function renamed(text, rename)
  local parts, done = {}, 0
  local first, last = text:find(rename.old, 1, true)
  while first and last and last >= first do
    if first == 1 or not text:find("^[%w<]", first - 1) then
      table.insert(parts, text:sub(done + 1, first - 1) .. rename.new)
      done = last
    end
    first, last = text:find(rename.old, last + 1, true)
  end
  return table.concat(parts) .. text:sub(done + 1)
end

---@param text string
---@param renames lutra.Renames
---@return string
function privacy.hidden(text, renames)
  for _, rename in ipairs(renames) do
    text = renamed(text, rename)
  end
  return text
end

return privacy
