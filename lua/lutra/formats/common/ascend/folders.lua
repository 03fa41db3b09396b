-- Which file to read in each folder that Ascend's profilers leave. Users rename those folders, so only the files in
-- them count.
local folders = {}

local OUTPUT = "ASCEND_PROFILER_OUTPUT"

-- The names of the sources, the best first. Files whose names agree in `each` are of one rank, and of those, the
-- newest by `time` is read. `slice` numbers the files that continue one another.
local SOURCES = {
  { "^ascend_%l+_profiler[_%d]*%.db$", each = "%d+" },
  { "^trace_view%.json$" },
  { "^msprof_%d+%.db$", time = "(%d+)%.db$" },
  { "^msprof_%d+%.json$", time = "(%d+)%.json$" },
  { "^msprof_slice_%d+_%d+%.json$", time = "(%d+)%.json$", slice = "%d+" },
  { "^communication%.json$" },
  { "^kernel_details%.csv$" },
}

-- What else is in a rank's folder: the starts of paths from there.
local COMPANIONS = {
  "^" .. OUTPUT .. "/",
  "^PROF_[^/]*/",
  "^FRAMEWORK/",
  "^logs/",
  "^host/",
  "^device_%d+/",
  "^mindstudio_profiler_%l+/",
  "^profiler_info[_%d]*%.json$",
  "^profiler_metadata%.json$",
  "^analysis%.db$",
  "^communication_matrix%.json$",
  "^memory_record%.csv$",
  "^step_trace_time%.csv$",
}

---@class lutra.AscendFile
---@field path string
---@field preference integer # its place in SOURCES
---@field each string
---@field time number
---@field slice number

---@param path string
---@return lutra.AscendFile?
local function source_at(path)
  local name = path:match("[^/]*$"):gsub("%.[gx]z$", ""):gsub("%.zst$", "")
  local function part(pattern)
    return pattern and name:match(pattern)
  end
  for preference, source in ipairs(SOURCES) do
    if name:find(source[1]) then
      return {
        path = path,
        preference = preference,
        each = part(source.each) or "",
        time = tonumber(part(source.time) or 0),
        slice = tonumber(part(source.slice) or 0),
      }
    end
  end
end

---@param paths string[]
---@return table<string, true> # the folders that torch_npu or MindSpore made, each with its slash
local function framework_folders(paths)
  local found = {}
  for _, path in ipairs(paths) do
    local folder = path:match("^(.-)" .. OUTPUT .. "/")
      or path:match "^(.-)profiler_info[_%d]*%.json$"
    if folder then
      found[folder] = true
    end
  end
  return found
end

---@param path string # of a source
---@param of_frameworks table<string, true>
---@return string # the folder of its rank, with its slash
local function rank_folder(path, of_frameworks)
  local folder = path:gsub("[^/]*$", "", 1):gsub("mindstudio_profiler_output/$", "")
  local parent = folder:match "^(.-)[^/]+/$"
  if parent and of_frameworks[parent] and not of_frameworks[folder] then
    return parent
  end
  return folder
end

---@param a lutra.AscendFile
---@param b lutra.AscendFile
---@return boolean
local function is_better(a, b)
  if a.preference ~= b.preference then
    return a.preference < b.preference
  elseif a.time ~= b.time then
    return a.time > b.time
  elseif a.slice ~= b.slice then
    return a.slice < b.slice
  end
  return a.path < b.path -- a plain file before its compressed copy
end

---@param files lutra.AscendFile[] # of one folder
---@return lutra.Recording[] # one, unless the databases of several ranks were copied there
local function recordings_of(files)
  table.sort(files, is_better)
  local recordings, by_each = {}, {}
  local before ---@type lutra.AscendFile?
  for _, file in ipairs(files) do
    local is_other_rank = file.each ~= "" and not by_each[file.each]
    if #recordings == 0 or is_other_rank then
      by_each[file.each] = {}
      table.insert(recordings, by_each[file.each])
    end
    local sources = by_each[file.each] or recordings[1]
    local is_same_export = before
      and before.preference == file.preference
      and before.time == file.time
      and before.each == file.each
    if not is_same_export then
      table.insert(sources, { file.path })
    elseif before and file.slice > before.slice then
      table.insert(sources[#sources], file.path)
    end
    before = file
  end
  return recordings
end

---@param path string
---@param by_folder table<string, any> # the folders of ranks
---@return boolean
local function is_companion(path, by_folder)
  for position in ("/" .. path):gmatch "()/" do
    local start = tonumber(position) --[[@as integer]]
    if by_folder[path:sub(1, start - 1)] then
      for _, pattern in ipairs(COMPANIONS) do
        if path:sub(start):find(pattern) then
          return true
        end
      end
    end
  end
  return false
end

---@param paths string[] # of the files in a folder or an archive
---@return lutra.Recording[] # one for each rank
---@return string[] # the paths that belong to none
function folders.select(paths)
  local of_frameworks, by_folder, in_order, unselected = framework_folders(paths), {}, {}, {}
  for _, path in ipairs(paths) do
    local file = source_at(path)
    if file then
      local folder = rank_folder(path, of_frameworks)
      if not by_folder[folder] then
        by_folder[folder] = {}
        table.insert(in_order, by_folder[folder])
      end
      table.insert(by_folder[folder], file)
    else
      table.insert(unselected, path)
    end
  end
  local recordings, others = {}, {}
  for _, files in ipairs(in_order) do
    for _, recording in ipairs(recordings_of(files)) do
      table.insert(recordings, recording)
    end
  end
  for _, path in ipairs(unselected) do
    if not is_companion(path, by_folder) then
      table.insert(others, path)
    end
  end
  return recordings, others
end

return folders
