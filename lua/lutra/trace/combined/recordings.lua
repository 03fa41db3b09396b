-- A profiler may leave one recording several times over, in files of different kinds. Formats say which those are.
local errors = require "lutra.base.errors"
local formats = require "lutra.trace.format"
local lists = require "lutra.base.lists"
local open = require "lutra.read.open"
local open_input = require "lutra.trace.input"

local recordings = {}

---@param paths string[]
---@return lutra.Recording[]
---@return string[] # the paths that belong to none
function recordings.among(paths)
  local found = {}
  for _, format in ipairs(formats.all()) do
    if format.select_files then
      local own, others = format.select_files(paths)
      found, paths = lists.extend(found, own), others
    end
  end
  return found, paths
end

---@param paths string[] # of one source
---@return lutra.Opened
function recordings.open_files(paths)
  local input = open_input(paths[1])
  if #paths > 1 then
    input.bytes = open.files(paths, { text = true })
  end
  return input
end

---@param archive lutra.Opened
---@param members lutra.Member[]
---@return lutra.Recording[]
---@return lutra.Member[] # those that belong to none
---@return fun(paths: string[]): lutra.Opened # which opens one source
function recordings.in_archive(archive, members)
  local by_name, names = {}, {}
  for index, member in ipairs(members) do
    by_name[member.name], names[index] = member, member.name
  end
  local found, other_names = recordings.among(names)
  local is_other = lists.set(other_names)
  local others = lists.filter(members, function(member)
    return is_other[member.name]
  end)
  local function open_members(paths)
    local member = by_name[paths[1]]
    if #paths > 1 then
      errors.fail(member.source.name .. " continues in other files; unpack the archive first")
    end
    return archive:member(member)
  end
  return found, others, open_members
end

return recordings
