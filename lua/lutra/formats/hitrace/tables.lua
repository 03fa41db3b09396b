-- From a raw hitrace capture's segments to the kernel's tables. The kernel is Linux or HongMeng.
local event_formats = require "lutra.formats.common.ring_buffer.event_formats"
local lutra = require "lutra"
local ring = require "lutra.formats.common.ring_buffer.pages"
local ring_buffer = require "lutra.formats.common.ring_buffer"
local segments = require "lutra.formats.hitrace.segments"
local state_numbers = require "lutra.models.kernel.state_numbers"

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

---@param text string # one format after another
---@return table<integer, string>
local function formats_in(text)
  local formats, start = {}, 1
  while start <= #text do
    local stop = text:find("\nname: ", start, true) or #text
    local format = text:sub(start, stop)
    formats[event_formats.id_of(format) or -1] = format
    start = stop + 1
  end
  return formats
end

---@param text lutra.Source # lines of NAME: VALUE
---@return lutra.Fact[]
local function facts_in(text)
  local version = text:bytes(1, 4096):match "KERNEL_VERSION: *([^\r\n]+)"
  if version then
    return { { "system", version } }
  end
  return {}
end

---@param trace lutra.Trace
---@return lutra.RingFile
local function read(trace)
  local sys = segments.read(trace)
  local texts = sys.texts
  local word = ring_buffer.word_of(texts.header_page:bytes(1, 4096)) or sys.word
  ---@type lutra.RingFile
  local file = {
    endian = "little",
    word = word,
    page_layout = ring.linux("little", word),
    runs = sys.runs,
    buffers = { "" },
    formats = formats_in(texts.formats:bytes()),
    symbols = function()
      return texts.symbols
    end,
    strings = function()
      return texts.strings
    end,
    threads = ring_buffer.saved_threads(texts.names, texts.processes),
    capture = { is_cut = sys.is_cut },
    facts = facts_in(texts.facts),
  }
  if not sys.is_linux then
    file.page_layout = HONGMENG_PAGES
    file.idle_prefix = "tppmgr-idle-"
    file.state_of = state_numbers.of_hongmeng
  end
  return file
end

return ring_buffer.format(read)
