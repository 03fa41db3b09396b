-- Which files of a job folder hold what. Each is written in slices, and records straddle them.
local lfs = require "lfs"
local lutra = require "lutra"
local report_unreadable = require "lutra.formats.common.unreadable"

local files = {}

-- A Lua pattern for the start of a name, before ".DEVICE.slice_N", and what the file holds. The
-- names of 2020 carry the driver's channel number.
local KINDS = {
  { "^hwts%.log%.data%.45%.", "hwts", old = true },
  { "^hwts%.data%.", "hwts" },
  { "^stars_soc%.data%.", "stars" },
  { "^aicore%.data%.43%.", "aicore", old = true },
  { "^aicore%.data%.", "aicore" },
  { "^ts_track%.data%.44%.", "ts_track", old = true },
  { "^ts_track%.data%.", "ts_track" },
  { "^training_trace%.", "training", old = true },
  { "^[Rr]untime%.host%.runtime", "runtime", old = true },
  { "^Framework%..*task_desc_info", "tasks" },
  { "^Framework%..*graph_desc_info", "graph" },
  { "^Framework%..*hash_dic", "hashes" },
  -- Other layouts, which are not read.
  { "^stars_soc", "unread" },
  { "^ffts_profile", "unread" },
  { "^hwts%.aiv_data", "unread" },
  { "^runtime%.task_track", "unread" },
}

files.LOOKED_FOR = "Ascend files named hwts.*, stars_soc.data.*, aicore.data.*, ts_track.data.*, training_trace.* or "
  .. "runtime.host.runtime.* that end in .slice_N"

-- Enough for DIR/PROF_x/device_0/data.
local DEPTH = 4

---The slices of one file.
---@class lutra.AscendStream
---@field kind string
---@field old? boolean
---@field device integer
---@field stem string # its path, up to ".slice_"
---@field slices table<integer, string> # paths, by number

---@param folder string
---@param stem string
---@return lutra.AscendStream?
local function stream_named(folder, stem)
  for _, entry in ipairs(KINDS) do
    if stem:find(entry[1]) then
      local device = stem:match "%.(%d+)$" or folder:match ".*device_(%d+)" or "0"
      return {
        kind = entry[2],
        old = entry.old,
        device = tonumber(device, 10),
        stem = folder .. "/" .. stem,
        slices = {},
      }
    end
  end
end

---@param path string
local function refuse_special_file(path)
  local mode = lfs.attributes(path, "mode")
  if mode and mode ~= "file" then
    lutra.fail(("%s is a %s, not a file; remove it from the job"):format(path, mode))
  end
end

---@param a lutra.AscendStream
---@param b lutra.AscendStream
---@return boolean
local function by_device(a, b)
  if a.device ~= b.device then
    return a.device < b.device
  end
  return a.stem < b.stem
end

---@param path string # of the job folder
---@return lutra.AscendStream[] # by device
---@return table<integer, string> # the path of each device's info.json
---@return string[] # the folders in it that cannot be read
function files.find(path)
  local streams, by_stem, infos, unreadable = {}, {}, {}, {}
  for _, file in ipairs(lutra.files(path, DEPTH, unreadable)) do
    local folder, name = file:match "^(.*)/(.*)"
    local stem, number = name:gsub("%.zst$", ""):gsub("%.[gx]z$", ""):match "^(.*)%.slice_(%d+)$"
    local stream = stem and (by_stem[folder .. "/" .. stem] or stream_named(folder, stem))
    if stream then
      refuse_special_file(file)
      if not by_stem[stream.stem] then
        by_stem[stream.stem] = stream
        table.insert(streams, stream)
      end
      -- A plain slice comes before a compressed copy of it.
      stream.slices[tonumber(number, 10)] = stream.slices[tonumber(number, 10)] or file
    elseif name:find "^info%.json%.%d+$" then
      refuse_special_file(file)
      infos[tonumber(name:match "%d+$", 10)] = file
    end
  end
  table.sort(streams, by_device)
  return streams, infos, unreadable
end

---@param path string # of the job folder
---@param name string
---@return string[] # the paths of the plain files in it that have that name
function files.named(path, name)
  local found = {}
  for _, file in ipairs(lutra.files(path, DEPTH, {})) do
    if file:match "[^/]*$" == name and lfs.attributes(file, "mode") == "file" then
      table.insert(found, file)
    end
  end
  return found
end

local RECORD_KINDS =
  { hwts = true, stars = true, aicore = true, ts_track = true, training = true, runtime = true }

---@class lutra.AscendJob
---@field streams lutra.AscendStream[]
---@field infos table<integer, string> # the path of each device's info.json
---@field devices table<integer, boolean> # for each device that has records: whether all its files have the old names

---Refuses a folder that has nothing to read.
---@type fun(trace: lutra.Trace): lutra.AscendJob
files.job = lutra.cached(function(trace)
  local streams, infos, unreadable = files.find(trace.path)
  report_unreadable(trace, unreadable)
  local devices, has_names, unread = {}, false, nil
  for _, stream in ipairs(streams) do
    if RECORD_KINDS[stream.kind] then
      devices[stream.device] = devices[stream.device] ~= false and stream.old == true
    elseif stream.kind == "tasks" then
      has_names = true
    elseif stream.kind == "unread" then
      unread = stream.stem
      trace:report {
        kind = "unread_files",
        message = "files in a layout that lutra does not read",
        count = 1,
        file = unread,
      }
    end
  end
  if not next(devices) then
    local message = ("%s has no %s"):format(trace.name, files.LOOKED_FOR)
    if unread then
      lutra.fail(("%s; it has %s, whose layout lutra does not read"):format(message, unread))
    elseif not has_names then
      lutra.fail(message)
    end
  end
  return { streams = streams, infos = infos, devices = devices }
end)

---Runs of slices with no number missing.
---@param trace lutra.Trace
---@param stream lutra.AscendStream
---@return { [integer]: string, whole: boolean }[] # `whole` if it starts where the stream does
local function runs_of(trace, stream)
  local numbers, runs, expected = {}, {}, 0
  for number in pairs(stream.slices) do
    numbers[#numbers + 1] = number
  end
  table.sort(numbers)
  for _, number in ipairs(numbers) do
    trace:report {
      kind = "missing_slices",
      message = "slices that are missing",
      count = number - expected,
      file = stream.stem .. ".slice_" .. expected,
    }
    if #runs == 0 or number > expected then
      table.insert(runs, { whole = number == 0 })
    end
    table.insert(runs[#runs], stream.slices[number])
    expected = number + 1
  end
  return runs
end

---Unbroken bytes of one stream.
---@class lutra.AscendPart
---@field source lutra.Source
---@field device integer
---@field whole boolean # it starts where the stream does

---A slice may start with any bytes, so only its name says whether it is compressed.
---@param path string
---@return boolean
local function is_packed(path)
  return path:find "%.slice_%d+$" == nil
end

---Opens all files of a kind.
---@param trace lutra.Trace
---@param kind string
---@return lutra.AscendPart[]
function files.open(trace, kind)
  local runs, parts, stems = {}, {}, {}
  for _, stream in ipairs(files.job(trace).streams) do
    if stream.kind == kind then
      if stems[stream.device] and kind ~= "tasks" then
        local message =
          "%s holds more than one capture of device %d (%s and %s); give the folder of one"
        lutra.fail(message:format(trace.name, stream.device, stems[stream.device], stream.stem))
      end
      stems[stream.device] = stream.stem
      for _, run in ipairs(runs_of(trace, stream)) do
        table.insert(runs, run)
        table.insert(parts, { device = stream.device, whole = run.whole })
      end
    end
  end
  if #runs > 0 then
    for index, source in ipairs(lutra.source(runs, { packed = is_packed }):parts()) do
      parts[index].source = source
    end
  end
  return parts
end

return files
