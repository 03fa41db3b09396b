-- From a trace.dat's header and data to the kernel's tables.
local clocks = require "lutra.formats.tracedat.clocks"
local data = require "lutra.formats.tracedat.data"
local lutra = require "lutra"
local read_header = require "lutra.formats.tracedat.versions"
local ring = require "lutra.formats.common.ring_buffer.pages"
local ring_buffer = require "lutra.formats.common.ring_buffer"

-- Ids of options. gpuvis lists threads' processes, under the id of the CPU count in its older files.
local STATISTICS, UNAME, CPU_COUNT, RECORDER, PROCESSES = 2, 5, 8, 9, 32

local IS_LOSS = { overrun = true, ["commit overrun"] = true, ["dropped events"] = true }

---The kernel counts the events that did not fit in each CPU's buffer.
---@param trace lutra.Trace
---@param head lutra.DatHeader
---@return boolean # whether any did not
local function check_statistics(trace, head)
  local lost = 0
  for _, option in ipairs(head.options) do
    if option.id == STATISTICS then
      for name, count in option.data.source:bytes(1, 4096):gmatch "\n([%a ]+): (%d+)" do
        if IS_LOSS[name] then
          lost = lost + math.tointeger(count:sub(1, 12))
        end
      end
    end
  end
  trace:report {
    kind = "overwritten",
    message = "events that the kernel overwrote or dropped; record with a larger -b",
    count = lost,
  }
  return lost > 0
end

---@param trace lutra.Trace
---@param head lutra.DatHeader
---@return integer # bytes of the kernel's long
local function word_of(trace, head)
  local word = ring_buffer.word_of(head.header_page)
  if not word then
    local problem = "%s does not say how its pages are laid out, so it is damaged or from a very old kernel; "
      .. "try: trace-cmd report -t -i %s > trace.txt"
    lutra.fail(problem:format(trace.name, lutra.command_line { trace.name }))
  end
  return word --[[@as integer]]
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

---@param head lutra.DatHeader
---@return string[]
local function buffer_names(head)
  local names = {}
  for number, buffer in ipairs(head.buffers) do
    names[number] = buffer.name
  end
  return names
end

---@param head lutra.DatHeader
---@return lutra.Source # lines of a tid and a pid
local function listed_processes(head)
  local lines = {}
  for _, option in ipairs(head.options) do
    local text = option.data.source
    if option.id == PROCESSES or (option.id == CPU_COUNT and #text ~= 4) then
      table.insert(lines, (text:bytes():gsub("\0", "")))
    end
  end
  return lutra.source_of(table.concat(lines, "\n"))
end

local FACTS = { [UNAME] = "system", [RECORDER] = "trace-cmd" }

---@param head lutra.DatHeader
---@return lutra.Fact[]
local function facts_of(head)
  local facts = {}
  for _, option in ipairs(head.options) do
    local text = FACTS[option.id] and option.data.source:bytes(1, 200):match "^[^\0\n]+"
    if text then
      table.insert(facts, { FACTS[option.id], text })
    end
  end
  return facts
end

---@param head lutra.DatHeader
---@return string? # the last word of the system's description
local function architecture_of(head)
  for _, option in ipairs(head.options) do
    if option.id == UNAME then
      return option.data.source:bytes(1, 400):match " ([%w_]+)%z"
    end
  end
end

local ENDIANS = { ["<"] = "little", [">"] = "big" }

---@param trace lutra.Trace
---@return lutra.RingFile
local function read(trace)
  local head = read_header(trace)
  local is_overwritten = check_statistics(trace, head)
  local endian, word = ENDIANS[head.file.order], word_of(trace, head)
  local runs, cut_cpus = data.runs(trace, head)
  return {
    endian = endian,
    word = word,
    page_layout = ring.linux(endian, word),
    runs = runs,
    buffers = buffer_names(head),
    formats = head.formats,
    symbols = head.symbols,
    strings = head.strings,
    threads = ring_buffer.saved_threads(head.names, listed_processes(head)),
    capture = {
      cpus = count_of_cpus(head),
      is_cut = head.is_cut,
      cut_cpus = cut_cpus,
      is_overwritten = is_overwritten,
    },
    facts = facts_of(head),
    architecture = architecture_of(head),
    with_times = function(records)
      return clocks.corrected(trace, head, records)
    end,
    ties = function()
      return clocks.ties(head)
    end,
  }
end

return ring_buffer.format(read)
