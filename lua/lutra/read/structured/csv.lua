-- Typed columns from CSV, by the names in its header.
local api = require "lutra.base.api"
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local picks = require "lutra.read.structured.picks"

---@class lutra.CsvSpec
---@field [integer] lutra.PickEntry|string
---@field separator? string # a comma unless given
---@field header? string[] # the names of the cells, for text that has no header
---@field units? table<string, lutra.Unit>

---@class lutra.Csv
---@field package _picked lutra.PickedColumn[]
---@field package _separator string
---@field package _titles? string[]
local Csv = {}
Csv.__index = Csv

---@class lutra.CsvHeader
---@field titles string[]
---@field keys table[] # as the core wants them
---@field lacking string[] # the columns that it has no cell for
---@field line? lutra.Range

---@param csv lutra.Csv
---@param titles string[]
---@return lutra.CsvHeader
local function header_of(csv, titles)
  local places = {}
  for place = #titles, 1, -1 do
    titles[place] = titles[place]:match "^%s*(.*%S)" or ""
    places[titles[place]] = place
  end
  local header = { titles = titles, keys = {}, lacking = {} }
  for index, column in ipairs(csv._picked) do
    local known = #header.keys
    for _, key in ipairs(column.keys) do
      header.keys[#header.keys + 1] = places[key] and { cell = places[key] - 1, column = index }
    end
    header.lacking[#header.lacking + 1] = #header.keys == known and column.keys[1] or nil
  end
  table.sort(header.keys, function(a, b)
    return a.cell < b.cell
  end)
  return header
end

---@param spec lutra.CsvSpec
---@return lutra.Csv
local function new(spec)
  errors.expect_keys(spec, { "separator", "header", "units" }, "csv")
  errors.expect(spec.separator, "string|nil", "the separator")
  errors.expect(spec.header, "table|nil", "the header")
  local csv = { _picked = picks.columns_of(spec), _separator = spec.separator or "," }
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

local MOST_LINES_BEFORE, LONGEST_HEADER = 200, 1 << 20

---The first line that names all the columns; or failing that, the one that names the most.
---@param csv lutra.Csv
---@param bytes lutra.Bytes
---@param range lutra.Range
---@return lutra.CsvHeader
local function find_header(csv, bytes, range)
  local best, start = nil, range.start ---@type lutra.CsvHeader?, integer
  local stop = math.min(range.stop, start + LONGEST_HEADER)
  for _ = 1, MOST_LINES_BEFORE do
    local titles, ending = core.split_csv(bytes, start, stop, csv._separator)
    local header = titles and ending > start and header_of(csv, titles)
    if header and (not best or #header.lacking < #best.lacking) then
      best, header.line = header, { start = start, stop = ending }
    end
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
    columns = csv._picked,
    keys = header.keys,
    separator = csv._separator,
    cell_count = #header.titles,
    header = line,
  }
end

local NO_HEADER =
  "%s has no header that names '%s' when its cells are split at '%s'; the nearest has: %s"

---@param csv lutra.Csv
---@param bytes lutra.Bytes
---@param range lutra.Range
---@param name string # of the source
---@param parts lutra.ScannedPart[] # which gains those of this range
local function scan_range(csv, bytes, range, name, parts)
  local header = csv._titles and header_of(csv, csv._titles) or find_header(csv, bytes, range)
  if header.lacking[1] and range.stop > range.start then
    local titles = table.concat(header.titles, ", "):sub(1, 200)
    errors.fail(
      NO_HEADER:format(name, table.concat(header.lacking, "', '"), csv._separator, titles)
    )
  end
  local line = header.line or { start = range.start, stop = range.start }
  local picked = described(csv, header, bytes:read(line.start, line.stop))
  if line.start > range.start then
    -- No line above the header is a record, whatever it holds.
    local above = { start = range.start, stop = line.start }
    local rows, tally = picks.scan(lists.copy(picked, { cell_count = 0 }), bytes, above, name)
    parts[#parts + 1] = { rows = rows, tally = tally }
  end
  local rows, tally = picks.scan(picked, bytes, { start = line.start, stop = range.stop }, name)
  local is_cut = tally.last and tally.last.flaw == "cut" and tally.last.stop == range.stop
  parts[#parts + 1] = { rows = rows, tally = tally, is_cut = is_cut }
end

---@param bytes lutra.Bytes
---@param ranges lutra.Range[]
---@param name string # of the source
---@return lutra.Table
---@return lutra.Tally
---@return lutra.Range? first_rejected
function Csv:_scan(bytes, ranges, name)
  local parts = {}
  for _, range in ipairs(ranges[1] and ranges or { { start = 0, stop = 0 } }) do
    scan_range(self, bytes, range, name, parts)
  end
  return picks.joined(parts, bytes, self._picked)
end

---@param _ lutra.Table
---@param texts lutra.Column
---@return string[]
---@return lutra.Column[]
function Csv:_apply(_, texts)
  if not self._titles then
    errors.misuse "to read CSV from a column, give the names of its cells as `header`"
  end
  return picks.apply(described(self, header_of(self, self._titles)), texts)
end

---The share of the source's first records that can be read, from 0 to 1. It is 0 without the header.
---@param source lutra.Source
---@return number
function Csv:share(source)
  local sample = picks.sample_of(source)
  local bytes, range = sample._bytes, sample._ranges[1] or { start = 0, stop = 0 }
  local header = not self._titles and find_header(self, bytes, range)
  if header and header.lacking[1] then
    return 0
  end
  local _, tally = sample:match(self, { quiet = true })
  local found = header and 1 or 0
  return (tally.used + found) / math.max(tally.used + found + tally.rejected, 1)
end

api.publish(Csv, "csv:")

return new
