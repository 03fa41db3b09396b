-- The methods that read a source's lines or records into a table, and account for them.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local files = require "lutra.write.files"
local sources = require "lutra.read.source"
local tables = require "lutra.table"

---@class lutra.Source
local Source = {}

---How the lines of one scan were spent.
---@class lutra.Tally
---@field used integer
---@field ignored integer
---@field rejected integer
---@field first_rejected? lutra.Table # one row, with `raw`
---@field _rule? lutra.Rule # that rejected it
---@field explained? integer # rejected lines that the format reports itself; `trace:reject` replaces it
---@field cut? lutra.Table # the last line, if `whole_lines` left it out; it counts as rejected
---@field skipped? lutra.Table # of records: `bytes` and `raw` of each range that holds none
---@field unterminated? lutra.Table # the last row, if its line has no line ending
---@field members? { name: string, value: lutra.Source }[] # of JSON: those of the object around the array
---@field is_array? boolean # of JSON: the elements lie in one
---@field _cause? string # why the first line was rejected, unless the rule can explain that
---@field _ends_whole? boolean # no row can have been cut short
---@field _broken? lutra.Table # of JSON: the first text outside the array that cannot be read
---@field unclosed? lutra.Table # of JSON: the last bytes of an object that does not end

---@alias lutra.Matchable lutra.Rule|lutra.Record|lutra.Protobuf|lutra.Json|lutra.Csv

---@param source lutra.Source
---@param rows lutra.Table
---@return lutra.Table?
local function unterminated(source, rows)
  local line = #rows > 0 and rows:get("raw", #rows)
  if line and source:bytes(-#line) == line then
    return rows:tail(1)
  end
end

---@param part lutra.Source
---@return integer # how many bytes follow the last newline
local function tail_length(part)
  local length = 0
  repeat
    local block = part:bytes(-length - 4096, -length - 1)
    local newline = block:reverse():find("\n", 1, true)
    if newline then
      return length + newline - 1
    end
    length = length + #block
  until block == ""
  return length
end

---The text without a last line that has no line ending, and so may be cut short.
---@return lutra.Source
---@return lutra.Table? # that line, as one row with `raw`
function Source:whole_lines()
  local last = self._ranges[#self._ranges]
  if last.stop > last.start and self._bytes:read(last.stop - 1, last.stop) == "\n" then
    return self
  end
  local length = tail_length(sources.narrowed(self, { last }))
  if length == 0 or not self:bytes(-length):find "%S" then
    return self
  end
  return self:sub(1, #self - length),
    tables.new(1, {}, {}, self._bytes:span(last.stop - length, last.stop))
end

---Completes a tally, and tells the trace of it.
---@param source lutra.Source
---@param rule lutra.Matchable
---@param tally lutra.Tally
---@param first? lutra.Range # rejected
---@param is_quiet? boolean
local function account(source, rule, tally, first, is_quiet)
  if first and tally.rejected > 0 then
    tally.first_rejected = tables.new(1, { "raw" }, { source._bytes:span(first.start, first.stop) })
    tally._rule = rule --[[@as lutra.Rule]]
  end
  if tally.cut then
    tally.rejected = tally.rejected + 1
  end
  if source._observer and not is_quiet then
    source._observer(rule --[[@as lutra.Rule]], tally, source)
  end
end

---A row for each line that the rule uses. A trace counts the lines of its source that fit no
---alternative as problems, unless `quiet` is set. `whole_lines` rejects a last line with no ending.
---@param rule lutra.Matchable
---@param options? { quiet?: boolean, whole_lines?: boolean }
---@return lutra.Table
---@return lutra.Tally
function Source:match(rule, options)
  errors.expect_keys(options or {}, { "quiet", "whole_lines" }, "match")
  if type(rule) ~= "table" or not rawget(getmetatable(rule) or {}, "_scan") then
    errors.misuse "match needs a rule: see lutra.rule"
  end
  local scanned, cut = self, nil
  if options and options.whole_lines then
    scanned, cut = self:whole_lines()
  end
  local rows, tally, first = rule:_scan(self._bytes, scanned._ranges, self.name)
  if cut then
    tally.cut = cut
  elseif not (tally.skipped or tally._ends_whole) then
    tally.unterminated = unterminated(self, rows)
  end
  account(self, rule, tally, first, options and options.quiet)
  return rows, tally
end

---As `match`, every line is matched and counted. But only those that a sieve takes are kept, and only the
---fields that it names.
---@param rule lutra.Rule
---@param sifting lutra.Sifting
---@return lutra.Table[] # one for each sieve
---@return lutra.Tally
---@return lutra.Table outline
function Source:sift(rule, sifting)
  errors.expect_keys(sifting, { "by", "only", "outline", "keeps_text", "quiet" }, "sift")
  if type(rule) ~= "table" or not rawget(getmetatable(rule) or {}, "_scan_filtered") then
    errors.misuse "sift needs a rule: see lutra.rule"
  end
  local outline, tally, first, sifted =
    rule:_scan_filtered(self._bytes, self._ranges, self.name, sifting)
  local _, cut = self:whole_lines()
  if cut then
    local last = self:sub(-#cut:get "raw")
    tally.unterminated = unterminated(last, (last:match(rule, { quiet = true })))
  end
  account(self, rule, tally, first, sifting.quiet)
  return sifted, tally, outline
end

---Runs steps again and again over each stretch, for a record each time.
---@param steps lutra.Steps
---@param stretches lutra.Table # `origin`, as `position(raw)` counts; `to` and perhaps `from`, in bits from there
---@return lutra.Table # the records, each with the row number of its `stretch`
---@return lutra.Table # the stretches, with how their walks ended
function Source:walk(steps, stretches)
  if type(steps) ~= "table" or not rawget(getmetatable(steps) or {}, "_walk") then
    errors.misuse "walk needs steps: see lutra.steps"
  end
  tables.expect(stretches, "the stretches")
  local records, outcomes = steps:_walk(self._bytes, stretches)
  return records or errors.fail(("%s %s"):format(self.name, outcomes)), outcomes --[[@as lutra.Table]]
end

---Copies the text to `file`, with the line of each row replaced by what the template gives for it.
---Each item becomes a line, and every line ends in LF. Rows are in the order of their lines.
---@param file file*
---@param rows lutra.Table # with `raw`
---@param template lutra.Template
function Source:splice(file, rows, template)
  errors.expect_file(file)
  tables.expect(rows, "the rows")
  if type(template) ~= "table" or not rawget(getmetatable(template) or {}, "_layout") then
    errors.misuse "splice needs a template: see lutra.template"
  end
  local layout, lines = template:_layout(rows), tables.column(rows, "raw")
  files.check(file, core.splice(file, layout, self._bytes, self._ranges, lines))
end

sources.extend(Source)
