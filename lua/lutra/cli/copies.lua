-- Users' copies of bundled files, which grow old when lutra is upgraded.
local overrides = require "lutra.trace.overrides"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

local copies = {}

---@param file lutra.File
---@return string # the path at which it is kept as it was copied
function copies.origin_of(file)
  return file.path:sub(1, -#file.relative - 1) .. search.ORIGINS .. file.relative
end

---Shared code, and a format, model or analysis of the user's own, may be loaded from anywhere.
---@param file lutra.File
---@return boolean
local function stands_alone(file)
  local top = file.name:match "^[^/]*"
  local is_own = search.find(file.kind, top) and not search.find_bundled(file.kind, top)
  return file.kind == "lib" or (is_own == true and file.kind ~= "layouts")
end

---@param file lutra.File
---@param all lutra.File[] # the user's
---@return boolean # whether another may load it
local function is_named_elsewhere(file, all)
  for _, other in ipairs(all) do
    if
      other ~= file and (search.text_of(other.path) or ""):find(file.name:match "[^/]*$", 1, true)
    then
      return true
    end
  end
  return false
end

---@param file lutra.File # that lutra has no file for
---@param all lutra.File[] # the user's
---@return boolean # whether it holds changes that have no effect
local function is_unused(file, all)
  local origin, changed =
    search.text_of(copies.origin_of(file)), overrides.original_named_in(file.path)
  if origin then
    return origin ~= search.text_of(file.path)
  elseif changed then
    return changed == file.title -- under another name, it has a warning of its own
  end
  return not stands_alone(file) and not is_named_elsewhere(file, all)
end

local UNUSED =
  "%s is not used, because lutra has no %s for it to override; docs/changelog.md lists the files that moved"

---Nothing loads a file in the place of one that lutra does not have.
function copies.warn_of_unused()
  local all = search.own_files()
  for _, file in ipairs(all) do
    local overrides_nothing = file.kind ~= "scripts"
      and not search.find_bundled(file.kind, file.name)
    if overrides_nothing and not search.loaded[file.path] and is_unused(file, all) then
      settings.log:warn_once(UNUSED:format(file.path, file.title))
    end
  end
end

---@return string? # advice, if a copy was loaded whose bundled file may have changed since
function copies.advice()
  for _, file in ipairs(search.own_files()) do
    local bundled = search.loaded[file.path] and search.find_bundled(file.kind, file.name)
    local is_copy = bundled and not overrides.original_named_in(file.path)
    if
      bundled
      and is_copy
      and search.text_of(copies.origin_of(file)) ~= search.text_of(bundled)
    then
      local advice =
        "%s may be a copy from an earlier lutra; lutra copy --diff shows what has changed since"
      return advice:format(file.path)
    end
  end
end

return copies
