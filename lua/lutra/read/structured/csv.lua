-- Typed columns from CSV, by the names in its header.
local api = require "lutra.base.api"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local schema = require "lutra.read.structured.schema"

---@class lutra.CsvSpec
---@field [integer] lutra.SchemaEntry|string
---@field separator? string # unless given, a comma, or else what the header has of ";", a tab and "|"
---@field header? string[] # the names of the cells, for text that has no header
---@field null? string|string[] # words that stand for null, such as "N/A"
---@field units? table<string, lutra.Unit>

---@class lutra.Csv
---@field package _wanted lutra.SchemaColumn[]
---@field package _separator string
---@field package _separators string[] # that a header may have
---@field package _null_words string[]
---@field package _titles? string[]
local Csv = {}
Csv.__index = Csv

---@class lutra.CsvHeader
---@field titles string[]
---@field keys table[] # as the core wants them
---@field lacking string[] # the columns that it has no cell for
---@field separator string
---@field line? lutra.Range

---@param header lutra.CsvHeader
---@param place? integer # of a title, if the header has it
---@param column integer
local function add_key(header, place, column)
  if place then
    table.insert(header.keys, { cell = place - 1, column = column })
  end
end

---@param csv lutra.Csv
---@param titles string[]
---@param separator? string
---@return lutra.CsvHeader
local function header_of(csv, titles, separator)
  local places, in_any_case = {}, {}
  for place = #titles, 1, -1 do
    titles[place] = titles[place]:match "^%s*(.*%S)" or ""
    places[titles[place]], in_any_case[titles[place]:lower()] = place, place
  end
  local header =
    { titles = titles, keys = {}, lacking = {}, separator = separator or csv._separator }
  for index, column in ipairs(csv._wanted) do
    local known = #header.keys
    for _, key in ipairs(column.keys) do
      add_key(header, places[key], index)
    end
    if #header.keys == known then
      for _, key in ipairs(column.keys) do
        add_key(header, in_any_case[key:lower()], index)
      end
    end
    if #header.keys == known then
      table.insert(header.lacking, column.keys[1])
    end
  end
  table.sort(header.keys, function(a, b)
    return a.cell < b.cell
  end)
  return header
end

local MOST_NULL_WORDS = 16

---@param given? string|string[]
---@return string[]
local function null_words_of(given)
  errors.expect(given, "string|table|nil", "the words for null")
  local words = lists.extend({}, lists.of(given))
  for _, word in ipairs(words) do
    errors.expect(word, "string", "each word for null")
  end
  if #words > MOST_NULL_WORDS then
    errors.misuse("CSV is read with at most %d words for null", MOST_NULL_WORDS)
  end
  return words
end

---@param spec lutra.CsvSpec
---@return lutra.Csv
local function new(spec)
  errors.expect_keys(spec, { "separator", "header", "null", "units" }, "csv")
  errors.expect(spec.separator, "string|nil", "the separator")
  errors.expect(spec.header, "table|nil", "the header")
  local csv = { _wanted = schema.columns_of(spec), _separator = spec.separator or "," }
  csv._null_words = null_words_of(spec.null)
  csv._separators = lists.of(spec.separator or { ",", ";", "\t", "|" })
  if not csv._separator:find '^[^"\r\n\0]$' then
    errors.misuse "the separator must be one byte, and no quote or line ending"
  elseif spec.header then
    csv._titles = lists.map(spec.header, tostring)
    local lacking = header_of(csv, csv._titles).lacking[1]
    if lacking then
      errors.misuse("%s", errors.unknown("name in the header", lacking, csv._titles))
    end
  end
  return setmetatable(csv, Csv)
end

local FIRST_CELL = schema.columns_of { "cell" }

local MOST_LINES_BEFORE, LONGEST_HEADER = 200, 1 << 20

---@param csv lutra.Csv
---@param bytes lutra.Bytes
---@param start integer # of a line
---@param stop integer
---@param best? lutra.CsvHeader
---@return lutra.CsvHeader? # that line, if it names more of the columns than the best so far
local function better_header(csv, bytes, start, stop, best)
  for _, separator in ipairs(csv._separators) do
    local titles, ending = core.split_csv(bytes, start, stop, separator)
    local header = titles and ending > start and header_of(csv, titles, separator)
    if header and (not best or #header.lacking < #best.lacking) then
      best, header.line = header, { start = start, stop = ending }
    end
  end
  return best
end

---The first line that names all the columns; or failing that, the one that names the most.
---@param csv lutra.Csv
---@param bytes lutra.Bytes
---@param range lutra.Range
---@return lutra.CsvHeader
local function find_header(csv, bytes, range)
  local best, start = nil, range.start ---@type lutra.CsvHeader?, integer
  local stop = math.min(range.stop, start + LONGEST_HEADER)
  for _ = 1, MOST_LINES_BEFORE do
    best = better_header(csv, bytes, start, stop, best)
    local newline = bytes:find(start, stop, "\n")
    if not newline or best and #best.lacking == 0 then
      break
    end
    start = newline + 1
  end
  return best or header_of(csv, {})
end

---@param csv lutra.Csv
---@param header lutra.CsvHeader
---@param line? string # the header's own, which is no record
---@return table # as the core wants it
local function described(csv, header, line)
  return {
    encoding = "csv",
    columns = csv._wanted,
    keys = header.keys,
    separator = header.separator,
    cell_count = #header.titles,
    header = line,
    null_words = csv._null_words,
  }
end

---Logs that are joined end to end may have their columns in different orders. Such a header is a record in which a
---cell is a column's title, or else one that has too many or too few cells.
---@param csv lutra.Csv
---@param bytes lutra.Bytes
---@param header lutra.CsvHeader
---@param range lutra.Range # from that header on
---@param name string # of the source
---@return integer? # the start of the next line that is another header
local function next_header(csv, bytes, header, range, name)
  local own, is_title = bytes:read(header.line.start, header.line.stop), {}
  for _, title in ipairs(header.titles) do
    is_title[title:lower()] = true
  end
  local first_cells = lists.copy(
    described(csv, header, own),
    { columns = FIRST_CELL, null_words = {}, keys = { { cell = 0, column = 1 } } }
  )
  local rows, tally = schema.scan(first_cells, bytes, range, name)
  local starts = rows
    :map("cell", "is_title:bool", function(cell)
      return is_title[cell:lower():match "^%s*(.-)%s*$"] == true
    end)
    :where("is_title")
    :select("start = position(raw)")
    :values "start"
  starts[#starts + 1] = tally.first and tally.first.start
  table.sort(starts)
  for _, start in ipairs(starts) do
    local found = better_header(csv, bytes, start, math.min(range.stop, start + LONGEST_HEADER))
    if found and #found.lacking == 0 then
      return start
    end
  end
end

---@param csv lutra.Csv
---@return boolean # whether every column takes any text, so that a header would pass for a record
local function takes_any_text(csv)
  for _, column in ipairs(csv._wanted) do
    if column.kind ~= "name" and column.kind ~= "text" and column.kind ~= "written" then
      return false
    end
  end
  return true
end

local NO_HEADER =
  "%s has no header that names '%s' when its cells are split at '%s'; the nearest has: %s"

---@param csv lutra.Csv
---@param bytes lutra.Bytes
---@param range lutra.Range
---@param name string # of the source
---@param parts lutra.ScannedPart[] # which gains those of this range
---@return integer? # the start of another header, before which it has stopped
local function scan_range(csv, bytes, range, name, parts)
  local header
  if csv._titles then
    header = header_of(csv, csv._titles)
  else
    header = find_header(csv, bytes, range)
  end
  if header.lacking[1] and range.stop > range.start then
    local titles = table.concat(header.titles, ", "):sub(1, 200)
    errors.fail(
      NO_HEADER:format(name, table.concat(header.lacking, "', '"), header.separator, titles)
    )
  end
  local line = header.line or { start = range.start, stop = range.start }
  local wanted = described(csv, header, bytes:read(line.start, line.stop))
  if line.start > range.start then
    -- No line above the header is a record, whatever it holds.
    local above = { start = range.start, stop = line.start }
    local rows, tally = schema.scan(lists.copy(wanted, { cell_count = 0 }), bytes, above, name)
    parts[#parts + 1] = { rows = rows, tally = tally }
  end
  local rest = { start = line.start, stop = range.stop }
  local rows, tally = schema.scan(wanted, bytes, rest, name)
  local other
  if header.line and (tally.rejected > 0 or takes_any_text(csv)) then
    other = next_header(csv, bytes, header, rest, name)
  end
  if other then
    rows, tally = schema.scan(wanted, bytes, { start = line.start, stop = other }, name)
  end
  local is_cut = tally.last and tally.last.flaw == "cut" and tally.last.stop == range.stop
  parts[#parts + 1] = { rows = rows, tally = tally, is_cut = is_cut }
  return other
end

---@param bytes lutra.Bytes
---@param ranges lutra.Range[]
---@param name string # of the source
---@return lutra.Table
---@return lutra.Tally
---@return lutra.Range? first_rejected
function Csv:_scan(bytes, ranges, name)
  local parts = {}
  for _, range in ipairs(schema.at_least_one(ranges)) do
    local start = range.start ---@type integer?
    while start do
      start = scan_range(self, bytes, { start = start, stop = range.stop }, name, parts)
    end
  end
  return schema.joined(parts, bytes, self._wanted)
end

---@param _ lutra.Table
---@param texts lutra.Column
---@return string[]
---@return lutra.Column[]
function Csv:_apply(_, texts)
  if not self._titles then
    errors.misuse "to read CSV from a column, give the names of its cells as `header`"
  end
  return schema.apply(described(self, header_of(self, self._titles)), texts)
end

---The share of the source's first records that can be read, from 0 to 1. It is 0 without the header.
---@param source lutra.Source
---@return number
function Csv:share(source)
  local sample = schema.sample_of(source)
  local bytes, range = sample._bytes, sample._ranges[1] or { start = 0, stop = 0 }
  local header = not self._titles and find_header(self, bytes, range)
  if header and header.lacking[1] then
    return 0
  end
  local _, tally = sample:match(self, { quiet = true })
  local readable = tally.used
  if header then
    readable = readable + 1
  end
  return readable / math.max(readable + tally.rejected, 1)
end

---@param source lutra.Source
---@return string? # what its header lacks, if it has most of the columns
function Csv:_near_miss(source)
  local sample = schema.sample_of(source)
  local header = not self._titles
    and find_header(self, sample._bytes, sample._ranges[1] or { start = 0, stop = 0 })
  if header and #header.lacking > 0 and 2 * #header.lacking <= #self._wanted then
    return ("its header lacks '%s'"):format(table.concat(header.lacking, "', '"))
  end
end

api.publish(Csv, "csv:")

return new
