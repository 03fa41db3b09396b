-- A session's folder: its traces, each with its metadata, and their files as one source.
local lfs = require "lfs"
local lutra = require "lutra"
local missing = require "lutra.formats.lttng.ctf.missing"
local read_metadata = require "lutra.formats.lttng.ctf.metadata"
local report_unreadable = require "lutra.formats.common.unreadable"
local decoders = require "lutra.formats.lttng.ctf.decoders"
local types = require "lutra.formats.lttng.ctf.types"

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
---@field decoders lutra.CtfDecoder[]

local AS_TEXT =
  "%s: its metadata %s, which lutra does not read; make text of it: babeltrace2 --clock-seconds %s > trace.txt 2>&1"

---@param trace lutra.Trace
---@param cause string # what follows "its metadata"
---@return any # never returns
function sessions.refuse(trace, cause)
  lutra.fail(AS_TEXT:format(trace.name, cause, lutra.command_line { trace.name }))
end

---@param path string # in a folder that has metadata
---@return boolean
local function may_hold_packets(path)
  local status = lfs.attributes(path)
  return not path:find "/metadata$" and status ~= nil and status.mode == "file" and status.size > 0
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
    local folder = by_path[file:match "^(.*)/"]
    if folder and may_hold_packets(file) then
      missing.refuse_packed(trace, file)
      table.insert(folder.streams, file)
    end
  end
  missing.report(trace, files, by_path)
  return folders
end

---@param session lutra.CtfSession # which gains it, and its decoders
---@param bytes string
---@return lutra.CtfLayout
local function add_layout(session, bytes)
  local metadata, own = read_metadata(bytes), {}
  for index, stream in ipairs(metadata.streams) do
    own[index] =
      { number = #session.decoders + index, metadata = metadata, stream = stream, widths = {} }
  end
  local layout =
    { number = #session.layouts + 1, metadata = metadata, packet = decoders.packet(metadata, own) }
  table.move(own, 1, #own, #session.decoders + 1, session.decoders)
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
  local cause = ("%s/metadata %s"):format(folder, refusal.cause)
  if refusal.cause == "is empty" or refusal.cause == "is cut short" then
    return cause .. UNSTOPPED
  end
  return cause
end

---@param trace lutra.Trace
---@param session lutra.CtfSession # which gains the files
---@param folder { path: string, streams: string[] }
---@param layout lutra.CtfLayout
local function add_folder(trace, session, folder, layout)
  if layout.metadata.is_cut then
    trace:report {
      kind = "cut_metadata",
      message = "metadata that is cut short" .. UNSTOPPED,
      file = folder.path .. "/metadata",
    }
  end
  if layout.metadata.env.domain == "ust" then
    missing.report_skipped_cpus(trace, folder.path)
  end
  for _, stream in ipairs(folder.streams) do
    table.insert(
      session.files,
      { number = #session.files + 1, path = stream, folder = folder.path, layout = layout }
    )
  end
end

---@param trace lutra.Trace
---@param session lutra.CtfSession # which gains the layouts and files
---@return string[] # why each trace that is left out cannot be read
local function add_traces(trace, session)
  local known, causes = {}, {}
  for _, folder in ipairs(folders_in(trace)) do
    local bytes, refusal = lutra.source(folder.path .. "/metadata"):bytes(), nil
    if not known[bytes] then
      known[bytes], refusal = types.try(add_layout, session, bytes)
    end
    if refusal then
      table.insert(causes, cause_of(trace, folder.path, refusal))
    else
      add_folder(trace, session, folder, known[bytes])
    end
  end
  return causes
end

---Packets may start with any bytes, so a file of them is never taken for a compressed one.
local function is_packed()
  return false
end

---@type fun(trace: lutra.Trace): lutra.CtfSession
sessions.of = lutra.cached(function(trace)
  local session = { files = {}, layouts = {}, decoders = {} }
  local causes = add_traces(trace, session)
  if #session.layouts == 0 then
    lutra.fail(
      causes[1] or trace.name .. " holds no CTF trace: no folder in it has a file called metadata"
    )
  end
  local message = ("traces left out because their metadata cannot be read (%s)"):format(causes[1])
  trace:report { kind = "unread_traces", message = message, count = #causes }
  if #session.files == 0 then
    session.source = lutra.source_of("", trace.name)
    return session
  end
  local paths = {}
  for index, file in ipairs(session.files) do
    paths[index] = file.path
  end
  session.source = lutra.source(paths, { packed = is_packed })
  for index, part in ipairs(session.source:parts()) do
    session.files[index].start, session.files[index].stop = part:position(), part:position() + #part
  end
  return session
end)

return sessions
