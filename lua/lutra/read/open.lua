-- Sources from files, and from what a program prints.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local folders = require "lutra.base.folders"
local inputs = require "lutra.base.inputs"
local mapped = require "lutra.read.mapped"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local sources = require "lutra.read.source"

local open = {}

-- The core holds each file to these limits, and the files of one source are held to them together.
local MOST_EXPANSION, ALWAYS_ALLOWED = 500, 1 << 28

---@class lutra.SourceOptions
---@field text? boolean # each file as `source:text()` gives it
---@field packed? fun(path: string): boolean # which files may be compressed; all unless given

---@param path string
---@param options lutra.SourceOptions
---@return lutra.Source
local function open_file(path, options)
  errors.expect(path, "string", "a path")
  local name, file = path, path
  if path == "-" then
    name, file = "standard input", "/dev/stdin"
  end
  inputs.protect(file)
  local source =
    sources.of_bytes(name, core.open(path, name, not options.packed or options.packed(path)))
  mapped.add(sources.bytes_of(source), path)
  if options.text then
    return source:text()
  end
  return source
end

---@param path string
---@param source lutra.Source # opened from it
---@return integer # bytes, before any unpacking
local function stored_size(path, source)
  local status = lfs.attributes(path)
  if status and status.mode == "file" then
    return status.size
  end
  return #source
end

---@param parts (string|string[])[]
---@param options lutra.SourceOptions
---@return lutra.Source
local function open_chained(parts, options)
  local chain <close> = core.chain()
  local ranges, size, stored, name = {}, 0, 0, nil
  for index, part in ipairs(parts) do
    local start = size
    for _, path in ipairs(lists.of(part)) do
      local source = open_file(path, options)
      local bytes <close> = sources.bytes_of(source)
      mapped.move(bytes, chain)
      local total, problem = chain:add(bytes, source:position(), source:position() + #source)
      size, name = total or errors.fail(("%s: %s"):format(path, problem)), name or source.name
      stored = stored + stored_size(path, source)
      if size > math.max(ALWAYS_ALLOWED, MOST_EXPANSION * stored) then
        local excess = "%s: with the files before it, it expands more than %d times, which no real trace "
          .. "does; if it is one, unpack it first"
        errors.fail(excess:format(path, MOST_EXPANSION))
      end
    end
    ranges[index] = { start = start, stop = size }
  end
  name = name or errors.misuse "a source needs a file"
  local finished, problem = chain:finish()
  local bytes = finished or errors.fail(("%s: %s"):format(name, problem))
  mapped.move(chain, bytes)
  return sources.narrowed(sources.of_bytes(name, bytes), ranges)
end

---Opens a file, or "-" for standard input; or a list of parts as one source. A part is a file, or a
---list of files that continue one another. A line or record does not reach past its part's end.
---@param path string|(string|string[])[]
---@param options? lutra.SourceOptions
---@return lutra.Source
function open.files(path, options)
  errors.expect_keys(options or {}, { "text", "packed" }, "source")
  local parts = lists.of(path)
  if #parts > 1 or #lists.of(parts[1]) > 1 then
    return open_chained(parts, options or {})
  end
  local source = open_file(lists.of(parts[1])[1], options or {})
  if #source == 0 then
    return sources.narrowed(source, { { start = 0, stop = 0 } })
  end
  return source
end

---Opens a path that a trace names, and so may be anything. Nothing is unpacked.
---@param path string
---@return lutra.Source? # nil if it is absent, or cannot be read
---@return string? # why it cannot
function open.untrusted(path)
  errors.expect(path, "string", "a path")
  if path:find "\0" then
    return nil
  end
  local status = lfs.attributes(path)
  if status and status.mode == "directory" then
    inputs.look_in(path, "")
  else
    inputs.look_for(path)
  end
  if not status then
    return nil
  elseif not folders.is_ordinary_file(path) then
    return nil, "not an ordinary file"
  elseif status.size == 0 then
    return (sources.of_text("", path))
  end
  local bytes, problem = core.open(path:gsub("^%-$", "./-"), path, false)
  if not bytes then
    return nil, problem
  end
  mapped.add(bytes, path)
  return (sources.of_bytes(path, bytes))
end

---Runs a program, with no shell and no input, and gives what it printed.
---@param arguments string[] # the program, then its arguments
---@param name? string # of the sources; the program's unless given
---@return { out: lutra.Source, err: lutra.Source, status: integer }?
---@return string? # why it could not be run
function open.program(arguments, name)
  errors.expect(arguments, "table", "the program and its arguments")
  errors.expect(arguments[1], "string", "the program")
  name = name or arguments[1]
  local out, err, status = core.run(arguments, name)
  if not out then
    return nil, err
  end
  return { out = sources.of_bytes(name, out), err = sources.of_bytes(name, err), status = status }
end

return open
