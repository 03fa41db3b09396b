-- What a session's folder lacks, as after a copy that was cut short, or holds in a form that cannot be read.
local lfs = require "lfs"
local lutra = require "lutra"
local parts = require "lutra.formats.ctf.parts"

local strays = {}

local EMPTY_INDEX = 16 -- bytes

---@param path string
---@return string
local function start_of(path)
  local file <close> = lfs.attributes(path, "mode") == "file" and io.open(path, "rb") or nil
  return file and file:read(16) or ""
end

---@param trace lutra.Trace
---@param path string # of a file that should hold packets
function strays.refuse_packed(trace, path)
  local start = start_of(path)
  if start:find "^\x1f\x8b\x08" or start:find "^\x28\xb5\x2f\xfd" then
    lutra.fail(("%s is compressed; unpack the files of %s first"):format(path, trace.name))
  end
end

---LTTng keeps an index for each file of packets.
---@param trace lutra.Trace
---@param files string[] # all of the session's
---@param has_metadata table<string, any> # by folder
function strays.report(trace, files, has_metadata)
  for _, file in ipairs(files) do
    local folder, name = file:match "^(.*)/index/([^/]*)%.idx$"
    local has_packets = folder and (lfs.attributes(file, "size") or 0) > EMPTY_INDEX
    if has_packets and (lfs.attributes(folder .. "/" .. name, "size") or 0) == 0 then
      trace:report {
        kind = "missing_streams",
        message = "files of packets that are missing or empty, though their index is there",
        file = folder .. "/" .. name,
      }
    elseif not has_metadata[file:match "^(.*)/"] and parts.is_start(start_of(file)) then
      trace:report {
        kind = "missing_metadata",
        message = "files of packets left out because their folder has no file called metadata",
        file = file,
      }
    end
  end
end

return strays
