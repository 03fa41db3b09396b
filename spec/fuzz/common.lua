-- What the targets share.
local lfs = require "lfs"

local common = {}

function common.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

-- The files under a folder whose paths match, in order.
function common.files(folder, pattern)
  local found = {}
  for name in lfs.dir(folder) do
    local path = folder .. "/" .. name
    if lfs.attributes(path, "mode") == "file" then
      found[#found + 1] = path:find(pattern) and path or nil
    elseif not name:find "^%." then
      local more = common.files(path, pattern)
      table.move(more, 1, #more, #found + 1, found)
    end
  end
  table.sort(found)
  return found
end

function common.contents(folder, pattern)
  local texts = {}
  for index, path in ipairs(common.files(folder, pattern)) do
    texts[index] = common.read(path)
  end
  return texts
end

-- How many lines a text has, by the manual's definition.
function common.line_count(text)
  return select(2, text:gsub("\n", "")) + (text:find "[^\n]$" and 1 or 0)
end

return common
