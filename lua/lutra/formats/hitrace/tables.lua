-- From a raw hitrace capture's segments to the kernel's tables. The kernel is Linux or HongMeng.
local kernel = require "lutra.formats.recorded.kernel"
local layouts = require "lutra.formats.recorded.layouts"
local lutra = require "lutra"
local recorded = require "lutra.formats.recorded.tables"
local ring = require "lutra.formats.recorded.ring"
local segments = require "lutra.formats.hitrace.segments"

-- `used` is only the room for records. A size of 0 ends them, and stale bytes may follow.
---@type lutra.PageLayout
local HONGMENG_PAGES = {
  start = 17,
  endian = "little",
  head = {
    { "ts", "i64", at = 0, unit = "instant" },
    { "used", "i64", at = 8 },
    { "own_cpu", "u8", at = 16 },
  },
  records = lutra.pages {
    head = { { "delay", "u32", at = 0 }, { "size", "u16", at = 4 } },
    least = 6,
    align = 4,
    { when = { size = 0 }, ends_page = true },
    { size = "size + 6", payload = 6, after_page = "delay" },
  },
}

local HONGMENG_STATES = { [0] = "R", [1] = "S", [2] = "D", [16] = "X", [256] = "R+" }

---@class lutra.Trace
---@field _file lutra.SysFile

---@type table<string, lutra.Maker>
local tables = {}

function tables._file(trace)
  return segments.read(trace)
end

---@param text string # one format after another
---@return table<integer, string>
local function formats_in(text)
  local formats, start = {}, 1
  while start <= #text do
    local stop = text:find("\nname: ", start, true) or #text
    local format = text:sub(start, stop)
    formats[layouts.id_of(format) or -1], start = format, stop + 1
  end
  return formats
end

function tables._kernel(trace)
  local file = trace._file
  local word = kernel.word_of(file.texts.header_page:bytes(1, 4096)) or file.is_32_bit and 4 or 8
  local described = {
    endian = "little",
    word = word,
    pages = file.is_linux and ring.linux("little", word) or HONGMENG_PAGES,
    formats = formats_in(file.texts.formats:bytes()),
    symbols = function()
      return file.texts.symbols
    end,
    strings = function()
      return file.texts.strings
    end,
  }
  if not file.is_linux then
    described.idle_name = "'tppmgr-idle-' .. cpu"
    function described.state_of(number)
      return HONGMENG_STATES[number]
    end
  end
  return described
end

function tables._runs(trace)
  return trace._file.runs
end

function tables._edges(trace)
  return { is_cut = trace._file.is_cut }
end

function tables._saved(trace)
  return kernel.saved_threads(trace._file.texts.names, trace._file.texts.processes)
end

---@param trace lutra.Trace
---@param of_models lutra.Fact[]
---@return lutra.Fact[]
local function headline(trace, of_models)
  local facts = recorded.headline(trace, of_models)
  local version = trace._file.texts.facts:bytes(1, 4096):match "KERNEL_VERSION: *([^\r\n]+)"
  facts[#facts + 1] = version and { "system", version }
  return facts
end

return {
  open = function(trace)
    segments.refuse_others(trace.source)
  end,
  models = recorded.models(),
  tables = kernel.tables(tables),
  fields = recorded.fields,
  headline = headline,
  span = recorded.span,
}
