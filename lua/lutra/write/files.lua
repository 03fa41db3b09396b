-- Outputs appear whole or not at all, and never replace an input.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local inputs = require "lutra.base.inputs"
local lfs = require "lfs"

local files = {}

---@alias lutra.Writer string|fun(file: file*)

---@type table<file*, string>
local names = setmetatable({ [io.stdout] = "standard output" }, { __mode = "k" })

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

local ACCESS_DENIED = 13

---Renaming would replace such a file, though `>` and `cp` refuse to.
---@param path string # of a file that exists
---@return boolean
local function is_protected(path)
  local file <close>, _, code = io.open(path, "ab")
  return not file and code == ACCESS_DENIED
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
  elseif inputs.has(path) then
    cannot_write(path, "it is an input; choose another name")
  elseif mode and mode ~= "file" then
    file, detail = io.open(path, "wb")
    detail = detail and detail:sub(#path + 3)
  elseif mode and is_protected(path) then
    cannot_write(path, "it is write-protected: Permission denied")
  elseif inputs.folder_around(path) then
    cannot_write(
      path,
      ("it is inside the input folder %s; choose a place outside"):format(
        inputs.folder_around(path)
      )
    )
  else
    draft.target = core.real_path(path) or path -- the file behind a link is replaced, and the link stays
    file, detail = core.create(draft.target:gsub("[^/]*$", ".lutra-XXXXXX", 1), draft.target)
    draft.temporary = file and detail
  end
  draft.file = file or cannot_write(path, detail)
  names[draft.file] = path
end

---@param draft lutra.Draft
local function close(draft)
  local file = assert(draft.file)
  if io.type(file) == "file" then
    files.check(file, core.flush(file))
    files.check(file, file == io.stdout or file:close())
  end
end

---Removes what a failed save has left.
---@class lutra.Saving
---@field drafts lutra.Draft[]
---@field folders string[] # made for it
local Saving = {}

---@param problem any
function Saving:__close(problem)
  for _, draft in ipairs(self.drafts) do
    if draft.file ~= io.stdout and io.type(draft.file) == "file" then
      draft.file:close()
    end
    if draft.temporary then
      core.finish_file(draft.temporary)
    end
  end
  if problem then
    for index = #self.folders, 1, -1 do
      lfs.rmdir(self.folders[index])
    end
  end
end

---@param saving lutra.Saving
---@param path string
---@param writer lutra.Writer
local function add(saving, path, writer)
  errors.expect(writer, "string|function", "what to save")
  local draft = { path = path }
  table.insert(saving.drafts, draft)
  open(draft)
  if type(writer) == "string" then
    files.check(draft.file, draft.file:write(writer))
  else
    writer(draft.file)
  end
  close(draft)
end

---@param saving lutra.Saving
local function publish(saving)
  for _, draft in ipairs(saving.drafts) do
    if draft.temporary then
      files.check(draft.file, core.finish_file(draft.temporary, draft.target))
      draft.temporary = nil
    end
  end
end

---@param saving lutra.Saving
---@param folder string
local function make_folder(saving, folder)
  if folder == "" or lfs.attributes(folder, "mode") == "directory" then
    return
  end
  make_folder(saving, folder:match "^(.*)/" or "")
  if lfs.attributes(folder, "mode") ~= "directory" then
    local made, cause = lfs.mkdir(folder)
    if made then
      table.insert(saving.folders, folder)
    elseif lfs.symlinkattributes(folder) then
      cannot_write(folder, "it is not a folder; choose another name")
    else
      cannot_write(folder, cause)
    end
  end
end

---@param folder string
local function refuse_unnamed(folder)
  if folder == "" then
    errors.fail("the output folder's name is empty", 2)
  end
end

---@param folder string
function files.make_folder(folder)
  refuse_unnamed(folder)
  make_folder({ drafts = {}, folders = {} }, folder)
end

---Writes one file, from a string or by a function that is given the open file.
---@param path? string # standard output if absent or "-"
---@param writer lutra.Writer
function files.save(path, writer)
  errors.expect(path or nil, "string|nil", "the path")
  local saving <close> = setmetatable({ drafts = {}, folders = {} }, Saving)
  add(saving, path or "-", writer)
  publish(saving)
end

---Writes files into a folder, which is made if need be. None appears until all are written, and
---other files there are left alone.
---@param folder string
---@param fill fun(save: fun(name: string, writer: lutra.Writer)) # calls `save` for each file
function files.save_all(folder, fill)
  errors.expect(folder, "string", "the folder")
  errors.expect(fill, "function", "what fills the folder")
  refuse_unnamed(folder)
  local saving <close> = setmetatable({ drafts = {}, folders = {} }, Saving)
  fill(function(name, writer)
    if ("/" .. name .. "/"):find("/../", 1, true) then
      errors.misuse("'%s' is not inside the folder", name)
    end
    local path = folder:gsub("/*$", "/", 1) .. name
    make_folder(saving, path:match "^(.*)/")
    add(saving, path, writer)
  end)
  publish(saving)
end

---What `writer` writes, as a string.
---@param writer fun(file: file*)
---@return string
function files.capture(writer)
  local file <close> = assert(core.memory_file())
  writer(file)
  return assert(file:close()) --[[@as string]]
end

return files
