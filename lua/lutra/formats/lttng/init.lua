-- An LTTng or other CTF trace: babeltrace's text of it, or its folder.
local lfs = require "lfs"
local lines = require "lutra.formats.lttng.lines"
local lutra = require "lutra"

-- Enough for SESSION/ust/uid/1000/64-bit, from one folder above.
local DEPTH = 7

---@param folder string
---@param depth integer
---@return boolean
local function holds_ctf(folder, depth)
  local readable, entries, state = pcall(lfs.dir, folder)
  if readable and depth > 0 then
    for name in entries, state, nil, state do
      if
        name == "metadata" or not name:find "^%." and holds_ctf(folder .. "/" .. name, depth - 1)
      then
        return true
      end
    end
  end
  return false
end

return lutra.format {
  summary = "LTTng and other CTF traces, with PoCL's commands and the kernel's switches",
  detect = lines.share,
  detect_folder = function(path)
    return holds_ctf(path, DEPTH), "a CTF trace's metadata"
  end,
  may_be_empty = true,
  module = "lutra.formats.lttng.tables",
}
