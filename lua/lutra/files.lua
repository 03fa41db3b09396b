-- Outputs appear whole or not at all, and never replace an input.
local core = require "lutra.core"
local errors = require "lutra.errors"
local lfs = require "lfs"

local files = {}

---@alias lutra.Writer string|fun(file: file*)

---@type table<string, string>
local inputs = {}

---@type table<file*, string>
local names = setmetatable({ [io.stdout] = "standard output" }, { __mode = "k" })

---The same for every name of one file.
---@param path string
---@return string?
local function identity(path)
  local status = lfs.attributes(path)
  return status
      and (status.mode == "file" or status.mode == "directory")
      and status.dev .. ":" .. status.ino
    or nil
end

---Hears of each input before it is read.
---@type fun(path: string)?
local observer

---@param listener fun(path: string)
function files.observe_inputs(listener)
  observer = listener
end

---@param path string # a file, or a folder with all that is in it
function files.protect(path)
  if observer then
    observer(path)
  end
  inputs[identity(path) or ""] = core.real_path(path) or path
end

---An input that has been deleted since may have passed its inode on to another file.
---@param path string
---@return boolean
local function is_input(path)
  local id = identity(path)
  return inputs[id] ~= nil and identity(inputs[id]) == id
end

---@param path string
---@param cause? string
local function cannot_write(path, cause)
  errors.fail(("cannot write %s: %s"):format(path, cause))
end

---Takes the results of a call that wrote to `file`.
---@param file file*
---@param ok any
---@param cause? string
function files.check(file, ok, cause)
  if not ok then
    cannot_write(names[file] or "the output", cause)
  end
end

---An output that is being written. A plain file gets a temporary one beside it.
---@class lutra.Draft
---@field path string # as the user gave it
---@field file? file*
---@field temporary? string
---@field target? string
---@field job? lutra.Splice # that may still be writing to it

---@type table<file*, lutra.Draft>
local drafts = setmetatable({}, { __mode = "kv" })

---The one whose job was started last.
---@type lutra.Draft?
local latest

---@param draft lutra.Draft
local function await_job(draft)
  local job = draft.job
  if job then
    draft.job = nil
    files.check(draft.file, job:wait())
  end
end

---Starts a job that writes to `file`, and checks it: now, or for a draft when that is closed. Jobs
---take turns, so that one core writes while the rest work on.
---@param file file*
---@param is_large boolean
---@param start fun(in_background: boolean): lutra.Splice
function files.run_job(file, is_large, start)
  local draft = drafts[file]
  if latest then
    await_job(latest)
  end
  if draft and is_large then
    draft.job, latest = start(true), draft
  else
    files.check(file, start(false):wait())
  end
end

---Follows links, so that the file behind one is replaced and the link stays.
---@param path string
---@return string
local function target_of(path)
  return core.real_path(path) or path
end

---@param path string
---@return string? # the input folder that a file there would be inside
local function enclosing_input(path)
  local folder = core.real_path(target_of(path):match "^(.*/)" or ".")
  while folder and folder ~= "" do
    if is_input(folder) then
      return folder
    end
    folder = folder:match "^(.*)/"
  end
end

---@param draft lutra.Draft
local function open(draft)
  local path, mode = draft.path, lfs.attributes(draft.path, "mode")
  local file, detail
  if path == "-" or path == "/dev/stdout" then
    draft.file = io.stdout
    return
  elseif path == "" then
    errors.fail("the output's name is empty", 2)
  elseif is_input(path) then
    cannot_write(path, "it is an input; choose another name")
  elseif mode and mode ~= "file" then
    file, detail = io.open(path, "wb")
    detail = detail and detail:sub(#path + 3)
  elseif enclosing_input(path) then
    cannot_write(
      path,
      ("it is inside the input folder %s; choose a place outside"):format(enclosing_input(path))
    )
  else
    draft.target = target_of(path)
    file, detail = core.create(draft.target:gsub("[^/]*$", ".lutra-XXXXXX", 1), draft.target)
    draft.temporary = file and detail
  end
  draft.file = file or cannot_write(path, detail)
  names[draft.file], drafts[draft.file] = path, draft
end

---@param draft lutra.Draft
local function close(draft)
  local file = assert(draft.file)
  await_job(draft)
  if io.type(file) == "file" then
    files.check(file, core.flush(file))
    files.check(file, file == io.stdout or file:close())
  end
end

---Removes what a failed save has left.
---@class lutra.Batch
---@field drafts lutra.Draft[]
---@field folders string[] # made for it
---@field busy? lutra.Draft # left open for its job
local Batch = {}

---@param problem any
function Batch:__close(problem)
  for _, draft in ipairs(self.drafts) do
    if draft.job then
      draft.job:wait()
      draft.job = nil
    end
    if draft.file ~= io.stdout and io.type(draft.file) == "file" then
      draft.file:close()
    end
    if draft.temporary then
      core.finish_file(draft.temporary)
    end
  end
  for index = problem and #self.folders or 0, 1, -1 do
    lfs.rmdir(self.folders[index])
  end
end

---@param batch lutra.Batch
---@param path string
---@param writer lutra.Writer
local function add(batch, path, writer)
  errors.expect(writer, "string|function", "what to save")
  local draft = { path = path }
  table.insert(batch.drafts, draft)
  open(draft)
  if type(writer) == "string" then
    files.check(draft.file, draft.file:write(writer))
  else
    writer(draft.file)
  end
  if draft.job then
    batch.busy, draft = draft, batch.busy
  end
  if draft then
    close(draft)
  end
end

---@param batch lutra.Batch
local function publish(batch)
  if batch.busy then
    close(batch.busy)
  end
  for _, draft in ipairs(batch.drafts) do
    if draft.temporary then
      files.check(draft.file, core.finish_file(draft.temporary, draft.target))
      draft.temporary = nil
    end
  end
end

---@param batch lutra.Batch
---@param folder string
local function make_folder(batch, folder)
  if folder == "" or lfs.attributes(folder, "mode") == "directory" then
    return
  end
  make_folder(batch, folder:match "^(.*)/" or "")
  if lfs.attributes(folder, "mode") ~= "directory" then
    local made, cause = lfs.mkdir(folder)
    cause = lfs.symlinkattributes(folder) and "it is not a folder; choose another name" or cause
    table.insert(batch.folders, made and folder or cannot_write(folder, cause))
  end
end

---@param found string[]
---@param folder string
---@param depth integer
---@param seen table<string, true> # folders, so that a link makes no loop
local function gather(found, folder, depth, seen)
  seen[identity(folder) or ""] = true
  local readable, entries, state = pcall(lfs.dir, folder)
  if not readable then
    errors.fail(tostring(entries))
  end
  local sorted = {}
  for name in entries, state do
    sorted[#sorted + 1] = not name:find "^%." and folder:gsub("/*$", "/", 1) .. name or nil
  end
  table.sort(sorted)
  for _, path in ipairs(sorted) do
    if lfs.attributes(path, "mode") ~= "directory" then
      found[#found + 1] = path
    elseif depth > 1 and not seen[identity(path)] then
      gather(found, path, depth - 1, seen)
    end
  end
end

---The paths of the files in a folder and below it, in order, but for hidden ones.
---@param folder string
---@param depth? integer # of folders, this one included; 8 unless given
---@return string[]
function files.list(folder, depth)
  errors.expect(folder, "string", "the folder")
  errors.expect(depth, "number|nil", "the depth")
  local found = {}
  gather(found, folder, depth or 8, {})
  return found
end

---@return string
function files.temporary_folder()
  return (os.getenv "TMPDIR" or ""):match ".+" or "/tmp"
end

---@param folder string
function files.make_folder(folder)
  make_folder({ drafts = {}, folders = {} }, folder)
end

---Writes one file, from a string or by a function that is given the open file.
---@param path? string # standard output if absent or "-"
---@param writer lutra.Writer
function files.save(path, writer)
  local batch <close> = setmetatable({ drafts = {}, folders = {} }, Batch)
  add(batch, path or "-", writer)
  publish(batch)
end

---Writes files into a folder, which is made if need be. None appears until all are written, and
---other files there are left alone.
---@param folder string
---@param fill fun(save: fun(name: string, writer: lutra.Writer)) # calls `save` for each file
function files.save_all(folder, fill)
  errors.expect(folder, "string", "the folder")
  if folder == "" then
    errors.fail("the output folder's name is empty", 2)
  end
  local batch <close> = setmetatable({ drafts = {}, folders = {} }, Batch)
  fill(function(name, writer)
    if ("/" .. name .. "/"):find("/../", 1, true) then
      errors.misuse("'%s' is not inside the folder", name)
    end
    local path = folder:gsub("/*$", "/", 1) .. name
    make_folder(batch, path:match "^(.*)/")
    add(batch, path, writer)
  end)
  publish(batch)
end

---What `writer` writes, as a string.
---@param writer fun(file: file*)
---@return string
function files.capture(writer)
  local file <close> = assert(io.tmpfile())
  writer(file)
  files.check(file, core.flush(file))
  file:seek "set"
  return file:read "a"
end

return files
