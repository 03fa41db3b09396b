-- An LTTng or other CTF trace: babeltrace's text of it, or its folder.
local lfs = require "lfs"
local lines = require "lutra.formats.lttng.lines"
local lutra = require "lutra"
local parts = require "lutra.formats.lttng.ctf.parts"

-- Enough for HOST/SESSION/archives/CHUNK/ust/uid/1000/64-bit, from one folder above. Once one trace is found, those
-- at any depth are read.
local DEPTH = 10

---@param folder string
---@return boolean
local function holds_ctf(folder)
  for _, path in ipairs(lutra.files(folder, DEPTH, {})) do
    if path:find "/metadata$" or path:find "/metadata%.[gx]z$" or path:find "/metadata%.zst$" then
      return true
    end
  end
  return false
end

return lutra.format {
  summary = "LTTng and other CTF traces, with PoCL's commands and the kernel's switches",
  detect = function(source)
    return parts.is_one(source) or lines.share(source)
  end,
  binary = function(path)
    return lfs.attributes(path, "mode") == "directory"
  end,
  detect_folder = function(path)
    return holds_ctf(path), "a CTF trace's metadata"
  end,
  may_be_empty = true,
  module = "lutra.formats.lttng.tables",
}
