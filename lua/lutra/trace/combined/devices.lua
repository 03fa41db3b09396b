-- Keeping the devices of a combined trace apart. Each file numbers its own, so an equal number proves nothing.
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"

local devices = {}

---@param part lutra.Part
---@return boolean
local function has_work(part)
  return part.trace:has "device_work" and #part.trace.device_work > 0
end

---The devices of a job are told apart by their rank, so all must have one.
---@param parts lutra.Part[]
---@param ranks lutra.Part[] # those of them that are ranks
function devices.refuse_beside_ranks(parts, ranks)
  for _, part in ipairs(parts) do
    if #ranks > 0 and not part.rank and has_work(part) then
      local problem =
        "%s has work of a device but states no rank, so it cannot be put beside a job's ranks"
      errors.fail(problem:format(part.trace.name))
    end
  end
end

---@param parts lutra.Part[]
---@param number integer # of one of them
---@return string? # what to add to the names of its devices, if an earlier file has devices too
function devices.suffix(parts, number)
  if number == 1 or parts[number].rank or not has_work(parts[number]) then
    return nil
  end
  for earlier = 1, number - 1 do
    if has_work(parts[earlier]) then
      return (" (file %d)"):format(number)
    end
  end
end

---A file's host launches the work of that file's devices only.
---@param parts lutra.Part[]
---@param part lutra.Part # one of them
---@param host_work lutra.Table # of that one
---@return lutra.Table # with a row for each `device` of the file, if several files that are no ranks have devices
function devices.with_own(parts, part, host_work)
  if part.rank or host_work:has "device" or #lists.filter(parts, has_work) < 2 then
    return host_work
  end
  return host_work:cross_join(part.trace:optional("device_work", "device"):group "device")
end

return devices
