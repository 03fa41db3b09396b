-- A window of a trace in Perfetto's protobuf, for its viewer and its trace processor.
local kernel = require "lutra.layouts.perfetto.kernel"
local lutra = require "lutra"
local messages = require "lutra.layouts.perfetto.messages"
local tracks = require "lutra.layouts.perfetto.tracks"
local write_events = require "lutra.layouts.perfetto.events"

local perfetto = {}

---Perfetto drops events before time 0.
---@param window lutra.ExportedWindow
---@return integer # what is added to every time
function perfetto.shift(window)
  return math.max(-window.from, 0)
end

---@param file file*
---@param window lutra.ExportedWindow # from `export.window`
function perfetto.write(file, window)
  local shift = perfetto.shift(window)
  local opening = lutra.builder { "release:text" }
  opening:add(window.kernel and messages.KERNEL_RELEASE)
  messages.opening:write(file, opening:finish())
  if window.kernel then
    tracks.write_tree(file, window, window.from + shift)
    kernel.write(file, window, shift)
  end
  write_events(file, window, shift)
end

---@param window lutra.ExportedWindow
---@return string # what `write` would write
function perfetto.render(window)
  local file <close> = assert(io.tmpfile())
  perfetto.write(file, window)
  file:seek "set"
  return file:read "a"
end

return perfetto
