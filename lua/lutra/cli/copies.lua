-- Users' copies of bundled files, which grow old when lutra is upgraded.
local lfs = require "lfs"
local overrides = require "lutra.trace.overrides"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

local copies = {}

-- In a folder of the search path, this one keeps each copied file as it was.
copies.ORIGINS = ".copied/"

---@param path string
---@return string?
function copies.text_of(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "a"
end

---@param file lutra.File
---@return string # the path at which it is kept as it was copied
function copies.origin_of(file)
  return file.path:sub(1, -#file.relative - 1) .. copies.ORIGINS .. file.relative
end

---Nothing loads the copy of a file that lutra no longer has.
function copies.warn_of_unused()
  local has_any = false
  for _, root in ipairs(search.own_roots()) do
    has_any = has_any or lfs.attributes(root .. "/" .. copies.ORIGINS) ~= nil
  end
  for _, file in ipairs(has_any and search.own_files() or {}) do
    local is_gone = not search.find_bundled(file.kind, file.name) and not search.loaded[file.path]
    if is_gone and file.kind ~= "scripts" and lfs.attributes(copies.origin_of(file)) then
      local warning =
        "%s is not used, because lutra no longer has %s; docs/changelog.md says what does its work"
      settings.log:warn_once(warning:format(file.path, file.title))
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
      and copies.text_of(copies.origin_of(file)) ~= copies.text_of(bundled)
    then
      local advice =
        "%s may be a copy from an earlier lutra; lutra copy --diff shows what has changed since"
      return advice:format(file.path)
    end
  end
end

return copies
