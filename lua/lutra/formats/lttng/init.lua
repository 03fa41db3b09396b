-- An LTTng or other CTF trace: babeltrace's text of it, or its folder.
local is_part = require "lutra.formats.ctf.magic"
local lines = require "lutra.formats.lttng.lines"
local lutra = require "lutra"

-- Enough for HOST/SESSION/archives/CHUNK/ust/uid/1000/64-bit, from one folder above.
local DEPTH = 10

---@param folder string
---@return boolean
local function holds_ctf(folder)
  for _, path in ipairs(lutra.files(folder, DEPTH)) do
    if path:find "/metadata$" then
      return true
    end
  end
  return false
end

return lutra.format {
  summary = "LTTng and other CTF traces, with PoCL's commands and the kernel's switches",
  detect = function(source)
    return is_part(source) or lines.share(source)
  end,
  binary_folders = true,
  detect_folder = function(path)
    return holds_ctf(path), "a CTF trace's metadata"
  end,
  may_be_empty = true,
  module = "lutra.formats.lttng.tables",
}
