-- The start of a trace.dat, which says in which version the rest of its header is.
local data = require "lutra.formats.tracedat.data"
local header = require "lutra.formats.tracedat.header"
local lutra = require "lutra"
local new_cursor = require "lutra.formats.tracedat.cursor"
local sections = require "lutra.formats.tracedat.sections"

local VERSIONS = { ["6"] = header.read_version_6, ["7"] = sections.read_version_7 }

---@param trace lutra.Trace
---@return lutra.DatHeader
return function(trace)
  local file = new_cursor(trace.source, "<")
  if trace.source:bytes(1, #data.MAGIC) ~= data.MAGIC then
    lutra.fail(trace.name .. " does not start as a trace.dat does; leave out --input-format")
  end
  file:skip(#data.MAGIC)
  local version = file:string()
  if not version:find "^%d+$" then
    file:refuse "its header is damaged"
  elseif not VERSIONS[version] then
    local problem = "%s is a trace.dat of version '%s', and lutra reads 6 and 7; "
      .. "convert it: trace-cmd convert -i %s -o v7.dat --file-version 7"
    lutra.fail(problem:format(trace.name, version:sub(1, 20), lutra.command_line { trace.name }))
  end
  -- The byte order; and the size of a long, which is the recording program's and may not be the kernel's.
  if file:read "Bx" ~= 0 then
    file.order = ">"
  end
  local head = { file = file, page_size = file:read "I4", formats = {}, options = {}, buffers = {} }
  header.check_page_size(file, head.page_size)
  VERSIONS[version](trace, head)
  return head
end
