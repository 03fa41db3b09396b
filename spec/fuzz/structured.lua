-- Fuzz targets for the scanners of JSON and CSV. On valid input, each is compared with another reader.
local cjson = require("cjson.safe").new()
local common = require "spec.fuzz.common"
local data = require "spec.support.data"
local documents = require "spec.support.documents"
local errors = require "lutra.base.errors"
local lutra = require "lutra"

cjson.decode_invalid_numbers(false)

local targets = {}

local TYPED = {}
for _, type in ipairs {
  "name",
  "text",
  "written",
  "id",
  "int",
  "uint",
  "float",
  "bool",
  "us",
  "iso8601",
} do
  TYPED[#TYPED + 1] = { type, type, key = { "", "a.b" } }
end
local VALUE = lutra.json(TYPED)
local INNER = lutra.json { keys = "key", table.unpack(TYPED) }
local EVENT = lutra.json {
  within = "traceEvents",
  { "ph", required = true },
  { "ts", "us" },
  { "args", "text" },
}

local function seeds_of(make, more)
  math.randomseed(1)
  for _ = 1, 20 do
    more[#more + 1] = make()
  end
  return more
end

-- lua-cjson keeps only the last of two equal keys, takes a dotted one for itself, and stops at a NUL.
local function is_comparable(text, objects)
  if
    type(objects) ~= "table"
    or not text:find "^%s*%["
    or text:find "[\0\x80-\xff]"
    or text:find "%.[abc]"
  then
    return false
  end
  for _, object in ipairs(objects) do
    if type(object) ~= "table" or type(next(object)) == "number" then
      return false
    end
  end
  local written = cjson.encode(objects)
  return written
    and select(2, written:gsub('":', "")) == select(2, text:gsub('"%s*:', ""))
    and not text:find "%[%s*%]"
    and not text:gsub('"[^"]*"', ""):find "[-+,:%[%s]0[%dxX]"
    and not text:find "%d%.%D"
    and not text:find "%D%.%d"
end

targets.json = {
  seeds = function()
    local samples = common.contents("spec/samples/chrome", "page")
    samples[#samples + 1] = '{"a":{"b":"2024-02-29T10:00:00.5+01:00"}}\n{"a.b":-1.5e3}\n'
    samples[#samples + 1] = '{"x":"y","traceEvents":[{"ph":"X","ts":"1.5","args":"\\n"}],"z":[1]}'
    return seeds_of(documents.json_array, samples)
  end,
  try = function(input)
    local source = lutra.source_of(input)
    for _, json in ipairs { EVENT, VALUE, lutra.json {} } do
      local rows, tally = source:match(json)
      assert(#rows == tally.used)
      assert(#rows:over({}, "before = prev(position(raw))"):where "position(raw) <= before" == 0)
      assert(
        cjson.decode(
          rows:explode("raw", INNER):match("raw", VALUE, { replace = true }):render "json"
        )
      )
    end
    assert(cjson.decode(lutra.filter(input, "json_object")) or input:find "[%[{]%s*[%[{]")
    local objects = cjson.decode(input)
    if is_comparable(input, objects) then
      local difference = documents.json_difference(input, objects)
      assert(not difference, difference)
    end
  end,
}

local CELLS = lutra.csv { header = { "a", "b", "c" }, "a", { "b", "text" }, "c" }
local NAMED = lutra.csv { { "a", "us" }, { "b", "iso8601" }, { "c", "written" } }

-- The records of text that is just as RFC 4180 says, with three cells each; or nil.
local function plain_records(text)
  local ok, records = pcall(data.parse_csv, text)
  local lines = {}
  for index, record in ipairs(ok and not text:find "[\r\0]" and records or {}) do
    local cells = {}
    for place, cell in ipairs(record) do
      cells[place] = cell:find '[,"\n]' and '"' .. cell:gsub('"', '""') .. '"' or cell
      record[place] = cell == "" and data.NULL or cell
    end
    lines[index] = #record == 3 and cells[1] ~= "" and table.concat(cells, ",") .. "\n" or "?"
  end
  return ok and #lines > 0 and table.concat(lines) == text and records or nil
end

targets.csv = {
  seeds = function()
    return seeds_of(documents.csv, { 'a,b,c\n1.5,2024-02-29 10:00,"x\ny"\n' })
  end,
  try = function(input)
    local source = lutra.source_of(input)
    local rows, tally = source:match(CELLS)
    assert(tally.used + tally.ignored + tally.rejected <= common.line_count(input))
    assert(
      #rows:match("raw", CELLS, { prefix = "again_" }):where "a ~= again_a or b ~= again_b" == 0
    )
    local ok, failure = xpcall(source.match, errors.as_failure, source, NAMED)
    assert(ok or not failure.is_mistake and tostring(failure):find "no header")
    local records = plain_records(input)
    for row, cells in ipairs(records and data.rows(rows) or {}) do
      for place, cell in ipairs(cells) do
        assert(#rows == #records and cell == records[row][place])
      end
    end
  end,
}

return targets
