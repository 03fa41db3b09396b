-- What capture tools put around ftrace text.
local lines = require "lutra.formats.ftrace.lines"
local lutra = require "lutra"
local magic = require "lutra.formats.common.magic"

local wrappers = {}

---@param source lutra.Source
local function refuse_binary(source)
  if magic.kind_of(source) then
    lutra.fail(source.name .. " is a binary capture, not ftrace text; leave out --input-format")
  end
end

---A zlib stream starts the file, or a line after the capture tool's chatter.
---@param head string
---@return integer?
local function zlib_start(head)
  local start = head:find "^x[\x01\x9c\xda]"
  if not start and head:find("\nx", 1, true) then
    start = head:match "\n()x[\x01\x9c\xda]" or head:match "TRACE:\r*\n()x%^"
  end
  if start and not head:sub(1, start):find("\0", 1, true) then
    return start
  end
end

---Finds the next line that holds only `text`, and gives the start of the line after it. The viewer's code mentions
---the same words, but never alone on a line.
---@param source lutra.Source
---@param text string
---@param from integer
---@return integer?
local function after_line(source, text, from)
  local first, last = source:find(text, from)
  while first and last do
    local ending = source:bytes(last + 1, last + 80):match "^[ \t\r]*\n"
    if ending and source:bytes(math.max(first - 80, 1), first - 1):find "\n[ \t]*$" then
      return last + #ending + 1
    end
    first, last = source:find(text, last)
  end
end

---@param source lutra.Source
---@return boolean
local function is_ftrace(source)
  return source:bytes(1, 200):find "^%s*# tracer: " ~= nil or lines.share(source) > 0
end

---The block of a page that lists the processes, by the ftrace text that was taken from that page.
---@type table<lutra.Source, lutra.Source>
local process_dumps = setmetatable({}, { __mode = "k" })

local DUMPED_THREAD = lutra.rule "{_:word} {pid:id} {tid:id} {_:rest}"

---@param text lutra.Source # a trace's
---@return lutra.Table # `tid` and `pid`, from the page's list of threads; it follows that of processes
function wrappers.dumped_threads(text)
  local dump = process_dumps[text] or lutra.source_of ""
  local start = dump:bytes():match "\n%s*USER%s+PID%s+TID%s[^\n]*\n()"
  return (dump:sub(start or #dump + 1):match(DUMPED_THREAD, { quiet = true })):drop "raw"
end

local DUMPED_PROCESS =
  lutra.rule "{_:word} {pid:id} {_:id} {_:int} {_:int} {_:word} {_:word} {_:word} {name:word}{_:rest}"

---@param text lutra.Source # a trace's
---@return lutra.Table # `pid` and `name`, from the page's list of processes
function wrappers.dumped_processes(text)
  local dump = process_dumps[text] or lutra.source_of ""
  local stop = dump:bytes():find "\n%s*USER%s+PID%s+TID%s"
  local rows = dump:sub(1, stop or #dump):match(DUMPED_PROCESS, { quiet = true })
  return rows:where("not starts(name, '[')"):drop "raw"
end

---systrace HTML has blocks of JSON and process lists beside the ftrace text.
---@param source lutra.Source
---@return lutra.Source?
---@return boolean? cut
local function html_blocks(source)
  local opening = '<script class="trace-data" type="application/text">'
  local found, cut, dump
  local start = after_line(source, opening, 1)
  while start do
    local stop = source:find("</script>", start) or #source + 1
    local block = source:sub(start, stop - 1)
    if block:bytes(1, 80):find "^%s*PROCESS DUMP" then
      dump = block
    elseif not block:bytes(1, 80):find "^%s*{" and is_ftrace(block) then
      if found then
        block = found:join(block)
      end
      found, cut = block, stop > #source
    end
    start = after_line(source, opening, stop)
  end
  if found then
    process_dumps[found] = dump
  end
  return found, cut
end

---Old systrace HTML holds the text as one JavaScript string.
---@param source lutra.Source
---@return lutra.Source?
---@return boolean? cut
local function html_string(source)
  local start = after_line(source, 'var linuxPerfData = "\\', 1)
  if start then
    local _, stop = source:find('\\n";', start)
    local part = source:sub(start, stop and stop - 2)
    local text =
      part:bytes():gsub("\\[ \t\r]*\n", ""):gsub("\\(.)", { n = "\n", ['"'] = '"', ["\\"] = "\\" })
    return part:rewrite(text), not stop
  end
end

---@param source lutra.Source
---@param head string
---@return lutra.Source?
---@return boolean? cut # the text's end is missing
local function from_html(source, head)
  if head:find("<html", 1, true) or head:find("<!DOCTYPE", 1, true) then
    local text, cut = html_blocks(source)
    if text then
      return text, cut
    end
    return html_string(source)
  end
end

---Chrome's JSON may hold the text as one string. The format `chrome` reads the rest of such a file too.
---@param source lutra.Source
---@param head string
---@return lutra.Source?
local function from_json(source, head)
  if not (head:find '^%s*{%s*"' and source:find '"systemTraceEvents"') then
    return nil
  end
  local _, tally =
    source:match(lutra.json { within = "traceEvents", { "ph", required = true } }, { quiet = true })
  for _, member in ipairs(tally.members or {}) do
    if member.name == "systemTraceEvents" then
      return member.value:unquote(source.name .. " (systemTraceEvents)")
    end
  end
end

---As much as a capture tool prints before the trace.
---@param source lutra.Source
---@return string
local function head_of(source)
  return source:bytes(1, 4096)
end

---@param source lutra.Source
---@return boolean|number
function wrappers.detect(source)
  local head = head_of(source)
  if magic.kind_of(source) then
    return false
  elseif head:find "^# tracer: " then
    return true
  end
  local in_json = from_json(source, head)
  if in_json then
    return is_ftrace(in_json)
  end
  local share = lines.share(source)
  if share == 1 or head:find "\n%s*# tracer: " then
    return true
  end
  local is_wrapped = zlib_start(head) or from_html(source, head)
  if is_wrapped and is_ftrace((wrappers.unwrap(source))) then
    return true
  end
  return share
end

---An old `adb shell` puts a CR before each LF, or two on Windows, inside the stream too. The line
---ending before the stream shows that.
---@param source lutra.Source
---@param start integer # of a zlib stream
---@return lutra.Source text
---@return lutra.Source rest
local function inflated(source, start)
  local stream = source:sub(start)
  local ending = source:bytes(1, start - 1):match "\r+\n$"
  if ending then
    local restored = stream:rewrite((stream:bytes():gsub(ending, "\n")))
    local is_sound, text, rest = pcall(restored.inflate, restored)
    if is_sound then
      return text, rest
    end
  end
  return stream:inflate()
end

---The ftrace text in a source.
---@param source lutra.Source
---@return lutra.Source
---@return lutra.Source? rest # after a compressed stream
---@return boolean? cut
function wrappers.unwrap(source)
  refuse_binary(source)
  local head = head_of(source)
  local packed = zlib_start(head)
  if packed then
    local text, rest = inflated(source, packed)
    return text:text(), rest
  end
  local text, cut = from_html(source, head)
  return text or from_json(source, head) or source, nil, cut
end

---atrace leaves stale bytes of its buffer after the stream, and hitrace a line of chatter. Only
---events there would be a loss.
---@param trace lutra.Trace
---@return lutra.Source
function wrappers.open(trace)
  local text, rest, cut = wrappers.unwrap(trace.source)
  if cut then
    trace:report { kind = "cut_page", message = "the page ends inside the trace, so it is cut short" }
  elseif rest then
    local severity = "info"
    if zlib_start(head_of(rest)) or is_ftrace(rest) then
      severity = "warning"
    end
    trace:report {
      kind = "after_stream",
      severity = severity,
      message = "bytes after the compressed stream, which are not read",
      count = #rest,
    }
  end
  return text
end

return wrappers
