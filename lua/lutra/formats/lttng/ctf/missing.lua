-- What a session's folder lacks, as after a copy that was cut short, or holds in a form that cannot be read.
local lfs = require "lfs"
local lutra = require "lutra"
local parts = require "lutra.formats.lttng.ctf.parts"

local missing = {}

local EMPTY_INDEX = 16 -- bytes
local INDEX_MAGIC = 0xC1F1DCC1

---@param path string
---@return file*? # nil unless it is a regular file that can be read
local function open(path)
  if lfs.attributes(path, "mode") == "file" then
    return (io.open(path, "rb"))
  end
end

---@param path string
---@return string
local function start_of(path)
  local file <close> = open(path)
  if not file then
    return ""
  end
  return file:read(16) or ""
end

---@param trace lutra.Trace
---@param path string # of a file that should hold packets
function missing.refuse_packed(trace, path)
  local start = start_of(path)
  if start:find "^\x1f\x8b\x08" or start:find "^\x28\xb5\x2f\xfd" or start:find "^\xfd7zXZ" then
    lutra.fail(("%s is compressed; unpack the files of %s first"):format(path, trace.name))
  end
end

---For a program, LTTng writes a file CHANNEL_N for every CPU N. With no index, only a hole among those shows one
---to be missing.
---@param trace lutra.Trace
---@param folder string # of a program's trace
function missing.report_skipped_cpus(trace, folder)
  if lfs.attributes(folder .. "/index") then
    return
  end
  local cpus = {}
  for name in lfs.dir(folder) do
    local channel, cpu = name:match "^(.-)_(%d%d?%d?%d?)$"
    if channel and not channel:find "_%d+$" then
      local has = cpus[channel] or { last = 0 }
      has[tonumber(cpu)], has.last = true, math.max(has.last, tonumber(cpu))
      cpus[channel] = has
    end
  end
  for channel, has in pairs(cpus) do
    for cpu = 0, has.last do
      if not has[cpu] then
        trace:report {
          kind = "missing_streams",
          message = "files of packets that are missing, though those of later CPUs are there",
          file = ("%s/%s_%d"):format(folder, channel, cpu),
        }
      end
    end
  end
end

---LTTng keeps an index for each file of packets.
---@param trace lutra.Trace
---@param files string[] # all of the session's
---@param has_metadata table<string, any> # by folder
function missing.report(trace, files, has_metadata)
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

---An index has a header of 16 bytes, whose last field is the size of an entry. Each entry starts with a packet's
---offset in bytes and its size in bits.
---@param path string # of a file of packets
---@return integer? # how long that file is by its index
local function indexed_size(path)
  local index_path = path:gsub("[^/]*$", "index/%0.idx", 1)
  local file <close> = open(index_path)
  local size = lfs.attributes(index_path, "size") or 0
  if not file or size <= EMPTY_INDEX then
    return nil
  end
  local magic, entry = (">I4xxxxxxxxI4"):unpack(file:read(EMPTY_INDEX))
  if magic ~= INDEX_MAGIC or entry < 16 or entry > size - EMPTY_INDEX then
    return nil
  end
  file:seek("set", EMPTY_INDEX + ((size - EMPTY_INDEX) // entry - 1) * entry)
  local offset, bits = (">I8I8"):unpack(file:read(16))
  return offset + bits // 8
end

---A file may be cut between two packets, and then only its index tells.
---@param trace lutra.Trace
---@param files lutra.CtfFile[]
---@return table<integer, true> # the numbers of those that are shorter than their indexes say
function missing.short_files(trace, files)
  local is_short = {}
  for number, file in ipairs(files) do
    if (indexed_size(file.path) or 0) > file.stop - file.start then
      is_short[number] = true
      trace:report {
        kind = "cut_streams",
        message = "files of packets that are shorter than their index says, so that their last events are missing",
        count = 1,
        file = file.path,
        offset = file.stop - file.start,
      }
    end
  end
  return is_short
end

return missing
