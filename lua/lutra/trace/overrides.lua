-- Files that take the place of another of their name, further along the search path. One may load that
-- other with `lutra.original`, and change only a part of it.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

local overrides = {}

---The path of each file that is being loaded, by its title.
---@type table<string, string?>
local loading = {}

---By title: a function that is given what each file of the user's returns, and the file's path.
---@type table<string, fun(value: any, path: string)?>
overrides.checks = {}

---@param title string # such as "formats/pocl/phases"
---@return lutra.Kind
---@return string name
function overrides.split(title)
  errors.expect(title, "string", "the file's name")
  local plain = title:gsub("%.lua$", ""):gsub("/init$", "")
  local kind, name = plain:match "^(%a+)/(.+)"
  if not lists.has(search.KINDS, kind) or not search.find(kind, name) then
    local known = lists.map(search.bundled_files(), function(file)
      return file.title
    end)
    local nearest = errors.nearest(plain, known) or errors.nearest("formats/" .. plain, known)
    local hint = "name one such as 'formats/pocl/phases'"
    if nearest then
      hint = ("did you mean '%s'?"):format(nearest)
    end
    errors.misuse("no file '%s' is on the search path; %s", title, hint)
  end
  return kind, name
end

---Runs one file of the search path.
---@param kind lutra.Kind
---@param name string
---@param path string
---@param ... any # for its `...`
---@return any # what it returns
function overrides.load(kind, name, path, ...)
  local title = kind .. "/" .. name
  local outer = loading[title]
  local _ <close> = setmetatable({}, {
    __close = function()
      loading[title] = outer
    end,
  })
  loading[title] = path
  local value = search.load(path)(...)
  if search.is_bundled(kind, path) then
    return value
  elseif value == nil and search.find_bundled(kind, name) then
    errors.fail(
      ("%s: it returns nothing; end it with `return` and the table that it changes"):format(path)
    )
  elseif overrides.checks[title] then
    overrides.checks[title](value, path)
  end
  return value
end

---@return boolean # whether a file of the search path is being loaded
function overrides.is_loading()
  return next(loading) ~= nil
end

---A file that requires its own name would load itself without end.
---@param title string
function overrides.refuse_circle(title)
  if loading[title] then
    errors.misuse(
      '%s requires itself; for the file that this one overrides, write lutra.original "%s"',
      title,
      title
    )
  end
end

---@param paths string[]
---@return integer? # the place of the one that holds the innermost running code of any
local function running_among(paths)
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "S")
    if not frame then
      return nil
    end
    for place, path in ipairs(paths) do
      if frame.source == "@" .. path then
        return place
      end
    end
  end
end

---In a file that overrides another, what the next of that name on the search path returns. Anywhere else,
---what the last does, which is the bundled one. It is loaded anew, so it may be changed.
---@param title string # such as "formats/pocl/phases"
---@return any
function overrides.original(title)
  local kind, name = overrides.split(title)
  local paths = search.find_all(kind, name)
  local own = running_among(paths)
  if own == #paths then
    errors.misuse("%s overrides no other file, so it has no original", title)
  elseif own then
    return overrides.load(kind, name, paths[own + 1])
  end
  return overrides.load(kind, name, paths[#paths])
end

---@param path string
---@return string? # the title that the file gives to `lutra.original`
function overrides.original_named_in(path)
  local code = (search.text_of(path) or ""):gsub("%-%-[^\n]*", "")
  return code:match "%.original%s*%(?%s*[\"']([^\"']+)"
end

---@param file lutra.File
---@return boolean # whether it, or another file of its name, has been required
local function is_loaded(file)
  return package.loaded["lutra." .. file.title:gsub("/", ".")] ~= nil
end

---A new command, format or model may start from another, and so may a module that the user's own code
---requires.
---@param file lutra.File
---@return string? # why it has no effect, if it is an override under a misspelt name
local function misnamed(file)
  local is_entry = file.kind == "lib" or (file.kind ~= "layouts" and not file.name:find "/")
  if is_entry or search.find_bundled(file.kind, file.name) or is_loaded(file) then
    return nil
  end
  local meant = overrides.original_named_in(file.path)
  if meant and meant ~= file.title then
    return ("it changes %s, so it must be called %s.lua"):format(meant, meant)
  end
end

---@param file lutra.File
---@return string? # an earlier file of its name that does not load the next
function overrides.hider_of(file)
  for _, path in ipairs(search.find_all(file.kind, file.name)) do
    if path == file.path then
      return nil
    elseif not overrides.original_named_in(path) then
      return path
    end
  end
end

---@param file lutra.File
---@return string? # why it has no effect, if it is an override of a file that is in use
local function hidden(file)
  if not (is_loaded(file) and overrides.original_named_in(file.path)) then
    return nil
  end
  local hider = overrides.hider_of(file)
  return hider and ("%s comes first, and is a whole copy"):format(hider)
end

---@return string[] # a message for each override that is never loaded
function overrides.without_effect()
  return lists.map(search.own_files(), function(file)
    local cause = misnamed(file) or hidden(file)
    return cause and ("%s has no effect: %s"):format(file.path, cause)
  end)
end

---Looks through the whole of each folder on the search path, which takes too long for every command.
---@return string[] # a message for each override that lies where lutra does not look
function overrides.astray()
  local messages = {}
  for _, root in ipairs(search.own_roots()) do
    for _, path in ipairs(search.misplaced_files(root)) do
      local meant = overrides.original_named_in(path)
      if meant then
        table.insert(messages, ("%s has no effect: it must be %s/%s.lua"):format(path, root, meant))
      end
    end
  end
  return messages
end

function overrides.warn_of_misplaced()
  for _, message in ipairs(overrides.without_effect()) do
    settings.log:warn_once(message)
  end
end

return overrides
