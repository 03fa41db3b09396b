-- A session's folder: its traces, each with its metadata, and their files as one source.
local lfs = require "lfs"
local lutra = require "lutra"
local missing = require "lutra.formats.ctf.missing"
local read_metadata = require "lutra.formats.ctf.metadata"
local report_unreadable = require "lutra.formats.common.unreadable"
local routines = require "lutra.formats.ctf.routines"
local types = require "lutra.formats.ctf.types"

local sessions = {}

---What the traces with one text of metadata share, as the chunks of a rotation do.
---@class lutra.CtfLayout
---@field number integer
---@field metadata lutra.CtfMetadata
---@field packet lutra.CtfPacketLayout

---@class lutra.CtfFile
---@field number integer
---@field path string
---@field folder string
---@field layout lutra.CtfLayout
---@field start integer
---@field stop integer

---@class lutra.CtfSession
---@field source lutra.Source
---@field files lutra.CtfFile[] # each with where it lies in the source
---@field layouts lutra.CtfLayout[]
---@field routines lutra.CtfRoutine[]

---@class lutra.Trace
---@field _session lutra.CtfSession

local AS_TEXT =
  "%s: its metadata %s, which lutra does not read; make text of it: babeltrace2 --clock-seconds %s > trace.txt 2>&1"

---@param trace lutra.Trace
---@param cause string # what follows "its metadata"
---@return any # never returns
function sessions.refuse(trace, cause)
  lutra.fail(AS_TEXT:format(trace.name, cause, lutra.command_line { trace.name }))
end

---@param trace lutra.Trace
---@return { path: string, streams: string[] }[] # each folder that has metadata
local function folders_in(trace)
  local unreadable = {}
  local files = lutra.files(trace.path, math.maxinteger, unreadable)
  local by_path, folders = {}, {}
  report_unreadable(trace, unreadable)
  for _, file in ipairs(files) do
    if file:find "/metadata%.%a+$" then
      missing.refuse_packed(trace, file)
    end
    local folder = file:match "^(.*)/metadata$"
    if folder and lfs.attributes(file, "mode") == "file" then
      by_path[folder] = { path = folder, streams = {} }
      table.insert(folders, by_path[folder])
    end
  end
  for _, file in ipairs(files) do
    local folder, status = by_path[file:match "^(.*)/"], lfs.attributes(file)
    if
      folder
      and not file:find "/metadata$"
      and status
      and status.mode == "file"
      and status.size > 0
    then
      missing.refuse_packed(trace, file)
      table.insert(folder.streams, file)
    end
  end
  missing.report(trace, files, by_path)
  return folders
end

---@param session lutra.CtfSession # which gains it, and its routines
---@param bytes string
---@return lutra.CtfLayout
local function add_layout(session, bytes)
  local metadata, own = read_metadata(bytes), {}
  for index, stream in ipairs(metadata.streams) do
    own[index] =
      { number = #session.routines + index, metadata = metadata, stream = stream, widths = {} }
  end
  local layout =
    { number = #session.layouts + 1, metadata = metadata, packet = routines.packet(metadata, own) }
  table.move(own, 1, #own, #session.routines + 1, session.routines)
  table.insert(session.layouts, layout)
  return layout
end

local UNSTOPPED = "; a recording that was not stopped can leave it so"

---@param trace lutra.Trace
---@param folder string
---@param refusal lutra.CtfRefusal
---@return string # why the trace in that folder cannot be read
local function cause_of(trace, folder, refusal)
  if refusal.is_unsupported then
    sessions.refuse(trace, refusal.cause)
  end
  local is_short = refusal.cause == "is empty" or refusal.cause == "is cut short"
  return ("%s/metadata %s%s"):format(folder, refusal.cause, is_short and UNSTOPPED or "")
end

---@param trace lutra.Trace
---@param session lutra.CtfSession # which gains the layouts and files
---@return string[] # why each trace that is left out cannot be read
local function add_traces(trace, session)
  local known, causes = {}, {}
  for _, folder in ipairs(folders_in(trace)) do
    local path = folder.path .. "/metadata"
    local bytes, refusal = lutra.source(path):bytes(), nil
    if not known[bytes] then
      known[bytes], refusal = types.try(add_layout, session, bytes)
    end
    local layout = known[bytes]
    causes[#causes + 1] = refusal and cause_of(trace, folder.path, refusal)
    if layout and layout.metadata.is_cut then
      trace:report {
        kind = "cut_metadata",
        message = "metadata that is cut short" .. UNSTOPPED,
        file = path,
      }
    end
    if layout and layout.metadata.env.domain == "ust" then
      missing.report_skipped_cpus(trace, folder.path)
    end
    for _, stream in ipairs(layout and folder.streams or {}) do
      table.insert(
        session.files,
        { number = #session.files + 1, path = stream, folder = folder.path, layout = layout }
      )
    end
  end
  return causes
end

local function is_packed()
  return false
end

---@param trace lutra.Trace
---@return lutra.CtfSession
function sessions.open(trace)
  local session = { files = {}, layouts = {}, routines = {} }
  local causes = add_traces(trace, session)
  if #session.layouts == 0 then
    lutra.fail(
      causes[1] or trace.name .. " holds no CTF trace: no folder in it has a file called metadata"
    )
  end
  local message = ("traces left out because their metadata cannot be read (%s)"):format(causes[1])
  trace:report { kind = "unread_traces", message = message, count = #causes }
  local paths = {}
  for index, file in ipairs(session.files) do
    paths[index] = file.path
  end
  session.source = #paths > 0 and lutra.source(paths, { packed = is_packed })
    or lutra.source_of("", trace.name)
  for index, part in ipairs(#paths > 0 and session.source:parts() or {}) do
    session.files[index].start, session.files[index].stop = part:position(), part:position() + #part
  end
  return session
end

return sessions
