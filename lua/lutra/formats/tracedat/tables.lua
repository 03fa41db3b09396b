-- From a trace.dat's header and data to the kernel's tables.
local clocks = require "lutra.formats.tracedat.clocks"
local data = require "lutra.formats.tracedat.data"
local header = require "lutra.formats.tracedat.header"
local kernel = require "lutra.formats.recorded.kernel"
local lutra = require "lutra"
local new_cursor = require "lutra.formats.tracedat.cursor"
local recorded = require "lutra.formats.recorded.tables"
local ring = require "lutra.formats.recorded.ring"
local sections = require "lutra.formats.tracedat.sections"

local VERSIONS = { ["6"] = header.read_version_6, ["7"] = sections.read_version_7 }

-- Ids of options. gpuvis lists threads' processes, under the id of the CPU count in its older files.
local STATISTICS, UNAME, CPU_COUNT, RECORDER, PROCESSES = 2, 5, 8, 9, 32

---@class lutra.Trace
---@field _header lutra.DatHeader

---@type table<string, lutra.Maker>
local tables = {}

---The kernel counts the events that did not fit in each CPU's buffer.
---@param trace lutra.Trace
---@param head lutra.DatHeader
---@return boolean # whether any did not
local function check_statistics(trace, head)
  local lost = 0
  for _, option in ipairs(head.options) do
    local text = option.id == STATISTICS and option.data.source:bytes(1, 4096) or ""
    for name, count in text:gmatch "\n([%a ]+): (%d+)" do
      local is_loss = name == "overrun" or name == "commit overrun" or name == "dropped events"
      lost = lost + (is_loss and math.tointeger(count:sub(1, 12)) or 0)
    end
  end
  trace:report {
    kind = "overwritten",
    message = "events that the kernel overwrote or dropped; record with a larger -b",
    count = lost,
  }
  return lost > 0
end

function tables._header(trace)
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
  -- The size of a long that follows is the recording program's, and may not be the kernel's.
  file.order = file:read "Bx" == 0 and "<" or ">"
  local head = { file = file, page_size = file:read "I4", formats = {}, options = {}, buffers = {} }
  header.check_page_size(file, head.page_size)
  VERSIONS[version](trace, head)
  head.is_overwritten = check_statistics(trace, head)
  return head
end

function tables._kernel(trace)
  local head = trace._header
  local endian, word =
    head.file.order == "<" and "little" or "big", kernel.word_of(head.header_page)
  if not word then
    local problem = "%s does not say how its pages are laid out, so it is damaged or from a very old kernel; "
      .. "try: trace-cmd report -t -i %s > trace.txt"
    lutra.fail(problem:format(trace.name, lutra.command_line { trace.name }))
  end
  return {
    endian = endian,
    word = word,
    pages = ring.linux(endian, word --[[@as integer]]),
    formats = head.formats,
    symbols = head.symbols,
    strings = head.strings,
    with_times = function(records)
      return clocks.corrected(trace, head, records)
    end,
  }
end

function tables._runs(trace)
  return data.runs(trace, trace._header)
end

---@param head lutra.DatHeader
---@return integer?
local function count_of_cpus(head)
  for _, option in ipairs(head.options) do
    if option.id == CPU_COUNT and #option.data.source == 4 then
      return ((head.file.order .. "I4"):unpack(option.data.source:bytes()))
    end
  end
  return head.cpus
end

function tables._edges(trace)
  local head = trace._runs and trace._header
  return {
    cpus = count_of_cpus(head),
    is_cut = head.is_cut,
    cut_cpus = data.cut_cpus(head),
    is_overwritten = head.is_overwritten,
  }
end

function tables._buffers(trace)
  local names = {}
  for number, buffer in ipairs(trace._header.buffers) do
    names[number] = buffer.name
  end
  return names
end

function tables._saved(trace)
  local lines = {}
  for _, option in ipairs(trace._header.options) do
    local text = option.data.source
    if option.id == PROCESSES or option.id == CPU_COUNT and #text ~= 4 then
      lines[#lines + 1] = text:bytes():gsub("\0", "")
    end
  end
  return kernel.saved_threads(trace._header.names, lutra.source_of(table.concat(lines, "\n")))
end

local FACTS = { [UNAME] = "system", [RECORDER] = "trace-cmd" }

---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
local function headline(trace, of_models)
  local facts = recorded.headline(trace, of_models)
  for _, option in ipairs(trace._header.options) do
    local text = FACTS[option.id] and option.data.source:bytes(1, 200):match "^[^\0\n]+"
    facts[#facts + 1] = text and { FACTS[option.id], text } or nil
  end
  return facts
end

return {
  models = recorded.models(),
  tables = kernel.tables(tables),
  fields = recorded.fields,
  headline = headline,
  span = recorded.span,
}
