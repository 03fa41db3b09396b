-- A read-only range of input. Positions count from 1 and include both ends, as for strings.
local api = require "lutra.base.api"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local mapped = require "lutra.read.mapped"

---@class lutra.Source
---@field name string # for messages
---@field _bytes lutra.Bytes
---@field _ranges lutra.Range[] # ascending; the end of each ends a line
---@field _archive? lutra.Member[] # that it is one of
---@field _observer? fun(rule: lutra.Rule|lutra.Record, tally: lutra.Tally, source: lutra.Source)
---@operator len: integer
local Source = {}
Source.__index = Source

---@param name string
---@param bytes? lutra.Bytes
---@param problem? string # why there are no bytes
---@return lutra.Source
local function whole(name, bytes, problem)
  if not bytes then
    errors.fail(("%s: %s"):format(name, problem))
  end
  local ranges = { { start = 0, stop = #bytes } }
  return setmetatable({ name = name, _bytes = bytes, _ranges = ranges }, Source)
end

---@param source lutra.Source
---@param ranges lutra.Range[]
---@return lutra.Source
local function narrowed(source, ranges)
  return setmetatable(
    { name = source.name, _bytes = source._bytes, _ranges = ranges, _observer = source._observer },
    Source
  )
end

---Each range that ends a line, as a source of its own.
---@return lutra.Source[]
function Source:parts()
  return lists.map(self._ranges, function(range)
    return narrowed(self, { range })
  end)
end

---For a loop over whole lines, about `size` bytes at a time. The memory of each piece is given back when
---the loop goes on.
---@param size integer
---@return fun(): lutra.Source?
function Source:pieces(size)
  if math.type(size) ~= "integer" or size < 1 then
    errors.misuse("the size of a piece must be an integer from 1 up, not %s", tostring(size))
  end
  local rest, given = self, {}
  return function()
    for _, range in ipairs(given) do
      self._bytes:set_aside(range.start, range.stop)
    end
    if #rest == 0 then
      return nil
    end
    local last = rest:find("\n", size) or #rest
    local piece = rest:sub(1, last)
    rest, given = rest:sub(last + 1), piece._ranges
    return piece
  end
end

---Where this part starts in the whole input, as `position(raw)` counts.
---@return integer
function Source:position()
  local first = self._ranges[1] or { start = 0 }
  return first.start
end

---@return integer
function Source:__len()
  local size = 0
  for _, range in ipairs(self._ranges) do
    size = size + range.stop - range.start
  end
  return size
end

---@return string
function Source:__tostring()
  return ("source %s (%d bytes)"):format(self.name, #self)
end

---@param position? integer
---@param default integer
---@param size integer
---@return integer
local function from_start(position, default, size)
  position = position or default
  if math.type(position) ~= "integer" then
    errors.misuse("a position must be an integer, not %s", tostring(position))
  elseif position < 0 then
    return math.max(size + position + 1, 0)
  end
  return position
end

---The part from `first` to `last`. Nothing is copied, and lines keep their numbers.
---@param first? integer
---@param last? integer
---@return lutra.Source
function Source:sub(first, last)
  local size, ranges, passed = #self, {}, 0
  first, last = from_start(first, 1, size), math.min(from_start(last, -1, size), size)
  for _, range in ipairs(self._ranges) do
    local start = range.start + math.max(math.min(first - 1, size) - passed, 0)
    local stop = math.min(range.start + last - passed, range.stop)
    if start < stop then
      ranges[#ranges + 1] = { start = start, stop = stop }
    end
    passed = passed + range.stop - range.start
  end
  return narrowed(self, ranges)
end

---A copy of the part from `first` to `last`, as a string.
---@param first? integer
---@param last? integer
---@return string
function Source:bytes(first, last)
  return table.concat(lists.map(self:sub(first, last)._ranges, function(range)
    return self._bytes:read(range.start, range.stop)
  end))
end

---Where `text` first occurs, as it is written, at or after `from`.
---@param text string
---@param from? integer
---@return integer? first
---@return integer? last
function Source:find(text, from)
  errors.expect(text, "string", "the text to find")
  local position = math.max(from_start(from, 1, #self), 1)
  for _, range in ipairs(self:sub(position)._ranges) do
    local offset = self._bytes:find(range.start, range.stop, text)
    if offset then
      local first = position + offset - range.start
      return first, first + #text - 1
    end
    position = position + range.stop - range.start
  end
end

---@param source lutra.Source
---@param codec "zlib"|"utf16"
---@return lutra.Source
---@return lutra.Source rest
local function decoded(source, codec)
  local ranges = source._ranges
  if #ranges > 1 then
    errors.misuse "only one range of a source can be decoded"
  end
  local range = ranges[1] or { start = 0, stop = 0 }
  local bytes, stopped = source._bytes:decode(range.start, range.stop, codec)
  local result = whole(source.name, bytes, stopped)
  result._observer = source._observer
  return result, source:sub(stopped - range.start + 1)
end

---Unpacks a zlib stream that starts at the first byte.
---@return lutra.Source
---@return lutra.Source rest # what follows the stream
function Source:inflate()
  return decoded(self, "zlib")
end

---A part of a source that may be compressed.
---@class lutra.Stretch
---@field first integer # its position, as for `sub`
---@field size integer
---@field codec? "zlib"|"zstd"|"gzip"|"xz" # with none, it is copied
---@field plain_size? integer # what the file says that it unpacks to
---@field is_streamed? boolean # it is a piece of the one zstd stream of all such stretches, which need not end

local CODECS = { "zlib", "zstd", "gzip", "xz" }

---@param source lutra.Source
---@param stretch lutra.Stretch
---@return table # as the core wants it
local function as_packed(source, stretch)
  errors.expect(stretch, "table", "a stretch")
  local first, size, claimed = stretch.first, stretch.size, stretch.plain_size or -1
  if
    math.type(first) ~= "integer"
    or math.type(size) ~= "integer"
    or math.type(claimed) ~= "integer"
  then
    errors.misuse "a stretch's `first`, `size` and `plain_size` must be integers"
  elseif first < 1 or size < 0 or size > #source - first + 1 then
    errors.misuse("%d bytes from %d on do not lie in a source of %d", size, first, #source)
  elseif stretch.codec and not lists.has(CODECS, stretch.codec) then
    errors.misuse("%s", errors.unknown("codec", stretch.codec, CODECS))
  elseif stretch.is_streamed and (stretch.codec ~= "zstd" or stretch.plain_size) then
    errors.misuse "`is_streamed` needs the codec zstd, and takes no `plain_size`"
  end
  local start = source:position() + first - 1
  return {
    start = start,
    stop = start + size,
    codec = stretch.codec,
    claimed = claimed,
    is_streamed = stretch.is_streamed,
  }
end

---Unpacks stretches on all cores, into one source in which each is a part. Streamed neighbours share one.
---@param stretches lutra.Stretch[]
---@return lutra.Source
---@return table<integer, true> # which of them are damaged; their parts are empty
function Source:unpack(stretches)
  errors.expect(stretches, "table", "the stretches")
  if #self._ranges > 1 then
    errors.misuse "only one part of a source can be unpacked"
  end
  local packed = lists.map(stretches, function(stretch)
    return as_packed(self, stretch)
  end)
  local result, damaged = whole(self.name, self._bytes:unpack(packed)), {}
  result._ranges, result._observer = {}, self._observer
  for index, stretch in ipairs(packed) do
    damaged[index] = stretch.is_damaged or nil
    if stretch.is_streamed and index > 1 and packed[index - 1].is_streamed then
      result._ranges[#result._ranges].stop = stretch.stop
    else
      table.insert(result._ranges, stretch)
    end
  end
  return result, damaged
end

---A file in an archive.
---@class lutra.Member
---@field name string # its path there
---@field source lutra.Source

---The regular files of a zip or tar archive, in its order; or nil if the source is neither.
---@return lutra.Member[]?
function Source:members()
  if #self._ranges ~= 1 then
    return nil
  end
  local range = self._ranges[1]
  local members, problem = core.members(self._bytes, range.start, range.stop, self.name)
  if problem then
    errors.fail(("%s: %s"):format(self.name, problem))
  end
  if not members then
    return nil
  end
  local archive = {}
  for index, member in ipairs(members) do
    local source = whole(member.path, member.bytes)
    source._observer, source._archive = self._observer, archive
    mapped.share(self._bytes, member.bytes)
    archive[index] = { name = member.name, source = source }
  end
  return lists.extend({}, archive)
end

---As UTF-8 text: without a byte-order mark, and converted if the mark is UTF-16's.
---@return lutra.Source
function Source:text()
  local mark = self:bytes(1, 3)
  if mark:find "^\xff\xfe" or mark:find "^\xfe\xff" then
    return (decoded(self, "utf16"))
  elseif mark == "\xef\xbb\xbf" then
    return self:sub(4)
  end
  return self
end

---Other text in this one's place, under the same file name and starting on the same line.
---@param text string
---@return lutra.Source
function Source:rewrite(text)
  errors.expect(text, "string", "the new text")
  local start = self:position()
  local line = self._bytes:span(start, start):locate("line"):get(1)
  local result = whole(self.name, core.from_text(text, self.name, line))
  result._observer = self._observer
  return result
end

---The text that a JSON string stands for, under a name of its own. It is nil unless the source starts with
---a quote; the closing one may be missing.
---@param name string
---@return lutra.Source?
function Source:unquote(name)
  errors.expect(name, "string", "the name")
  local range = self._ranges[1]
  if self:bytes(1, 1) ~= '"' then
    return nil
  end
  local stop, after = range.stop, core.skip_json_value(self._bytes, range.start, range.stop)
  if after then
    stop = after - 1 -- the closing quote
  end
  local text = core.unescape_json(self._bytes, range.start + 1, stop)
  return whole(name, core.from_text(text, name, 1))
end

---This part followed by later parts of the same input. The end of each ends a line.
---@param ... lutra.Source
---@return lutra.Source
function Source:join(...)
  local ranges = lists.extend({}, self._ranges)
  for _, part in ipairs { ... } do
    if getmetatable(part) ~= Source then
      errors.misuse("only sources can be joined, not a %s", type(part))
    end
    local first, last = part._ranges[1], ranges[#ranges]
    if part._bytes ~= self._bytes or first and last and first.start < last.stop then
      errors.misuse "only parts of one source can be joined, in their order"
    end
    lists.extend(ranges, part._ranges)
  end
  return narrowed(self, ranges)
end

---The same text, in which a new line also starts at each offset.
---@param offsets integer[] # ascending, and as `position(raw)` gives them
---@return lutra.Source
function Source:split(offsets)
  errors.expect(offsets, "table", "the positions")
  errors.expect(offsets[1] or 0, "number", "a position")
  local ranges, next = {}, 1
  for _, range in ipairs(self._ranges) do
    local start = range.start
    while offsets[next] and offsets[next] < range.stop do
      if offsets[next] > start then
        ranges[#ranges + 1] = { start = start, stop = offsets[next] }
        start = offsets[next]
      end
      next = next + 1
    end
    ranges[#ranges + 1] = { start = start, stop = range.stop }
  end
  return narrowed(self, ranges)
end

api.publish(Source, "source:")

local sources = { of_bytes = whole, narrowed = narrowed }

---@param methods table<string, function> # public ones
function sources.extend(methods)
  api.extend(Source, methods, "source:")
end

---@param source lutra.Source
---@return lutra.Bytes
function sources.bytes_of(source)
  return source._bytes
end

---@param text string
---@param name? string
---@return lutra.Source
function sources.of_text(text, name)
  errors.expect(text, "string", "the text")
  errors.expect(name or "", "string|number", "the name")
  return whole(name or "text", core.from_text(text, name or "text", 1))
end

---Has each scan of the source, or of any made from it, reported to `observer`.
---@param source lutra.Source
---@param observer fun(rule: lutra.Rule|lutra.Record, tally: lutra.Tally, source: lutra.Source)
function sources.observe(source, observer)
  source._observer = observer
end

return sources
