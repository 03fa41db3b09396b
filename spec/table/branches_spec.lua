-- `if`, `tostring`, and typed zeros and nulls, against the same choices made row by row in Lua.
local data = require "spec.support.data"
local lutra = require "lutra"

local NULL = data.NULL

local function between(low, high)
  return function()
    return math.random(low, high)
  end
end

local function one_of(values)
  return function()
    return data.pick(values)
  end
end

-- The core stores each of these in its own way. `span` is read from an input.
local COLUMNS = {
  { "narrow", "int", between(-3, 3) },
  { "wide", "duration", between(-(1 << 50), 1 << 50) },
  { "edge", "int", one_of { 0, -(1 << 31), (1 << 31) - 1, 1 << 31 } },
  { "big", "uint", one_of { 0, 7, math.maxinteger } },
  { "real", "float", one_of { 0.0, 0.5, -2.25, 1e15 } },
  { "flag", "bool", one_of { true, false } },
  { "other_flag", "bool", one_of { true, false } },
  { "word", "text", one_of { "", "a", "b c" } },
}

local function random_rows(count)
  local declared, lines, records = {}, {}, {}
  for index, column in ipairs(COLUMNS) do
    declared[index] = column[1] .. ":" .. column[2]
  end
  local builder = lutra.builder(declared)
  for row = 1, count do
    local record, values = {}, {}
    for index, column in ipairs(COLUMNS) do
      if math.random(5) > 1 then
        values[index] = column[3]()
      end
      record[column[1]] = values[index]
    end
    builder:add(table.unpack(values, 1, #COLUMNS))
    lines[row] = "-\n"
    if math.random(5) > 1 then
      record.span = "s" .. math.random(9)
      lines[row] = "-:" .. record.span .. "\n"
    end
    records[row] = record
  end
  local spans = lutra.source_of(table.concat(lines)):match(lutra.rule "-{?:{span:rest}?}")
  return builder:finish():with("narrow = narrow + 0"):beside(spans), records
end

-- The same rows backwards, so that each column is a view.
local function reversed(rows, records)
  local backwards = {}
  for row, record in ipairs(records) do
    backwards[#records + 1 - row] = record
  end
  return rows:sort "-row()", backwards
end

-- A term is the text of an expression, and a function that gives its value for a record.
local function term(text)
  local read = assert(load("local _ENV = ...; return " .. text))
  return { text = text, value = read }
end

local function terms(...)
  local list = {}
  for index, text in ipairs { ... } do
    list[index] = term(text)
  end
  return list
end

-- stylua: ignore
local CONDITIONS = terms(
  "flag", "not flag", "narrow", "wide", "real", "word", "span", "narrow == 1", "word == 'a'", "real == 0.5",
  "flag and narrow", "flag and wide", "flag or other_flag", "true", "false", "nil", "0"
)

-- The branches of one `if` come from one of these.
local FAMILIES = {
  terms("narrow", "1", "-1", "nil"),
  terms("narrow", "wide", "edge", "0", "5000000000", "nil"),
  terms("big", "3", "nil"),
  terms("real", "narrow", "0.0", "1.5", "nil"),
  terms("flag", "other_flag", "true", "false", "narrow == 1", "real == 0.5", "nil"),
  terms("word", "'x'", "nil"),
  terms("span", "nil"),
  terms("span", "word", "'x'", "nil"),
}

local function random_if(family, may_nest)
  local function branch()
    if may_nest and math.random(6) == 1 then
      return random_if(family, false)
    end
    return data.pick(family)
  end
  local cases, parts, otherwise = {}, {}, term "nil"
  for index = 1, data.pick { 1, 1, 2, 4 } do
    cases[index] = { condition = data.pick(CONDITIONS), branch = branch() }
    parts[index] = ("if %s then %s"):format(cases[index].condition.text, cases[index].branch.text)
  end
  local text = table.concat(parts, " else")
  if math.random(3) > 1 then
    otherwise = branch()
    text = text .. " else " .. otherwise.text
  end
  local function value(record)
    for _, case in ipairs(cases) do
      if case.condition.value(record) then
        return case.branch.value(record)
      end
    end
    return otherwise.value(record)
  end
  return { text = text .. " end", value = value }
end

local function assert_values(rows, records, text, value_of)
  local found = rows:select { value = text }
  assert.equal(#records, #found)
  for row, value in found:rows "value" do
    local expected = value_of(records[row])
    if expected ~= value then
      error(("%s: row %d of %d is %s, not %s"):format(text, row, #records, value, expected))
    end
  end
end

describe("if, on random tables,", function()
  for _, size in ipairs { { 1, 200 }, { 40, 600 }, { 1300, 200 }, { 20000, 16 } } do
    local count, trials = size[1], size[2]
    it(("gives the first branch whose condition holds, in %d rows"):format(count), function()
      math.randomseed(count)
      local rows, records = random_rows(count)
      local view, backwards = reversed(rows, records)
      for trial = 1, trials do
        local choice = random_if(FAMILIES[trial % #FAMILIES + 1], true)
        assert_values(rows, records, choice.text, choice.value)
        assert_values(view, backwards, choice.text, choice.value)
        assert.equal(0, #rows:head(0):select { value = choice.text })
      end
    end)
  end

  it("serves as a condition", function()
    math.randomseed(2)
    local rows, records = random_rows(600)
    for trial = 1, 160 do
      local choice = random_if(FAMILIES[trial % #FAMILIES + 1], true)
      assert_values(rows, records, "not " .. choice.text, function(record)
        return not choice.value(record)
      end)
    end
  end)

  it("minds an overflow only in a condition that is tried, or the branch that is taken", function()
    math.randomseed(3)
    local rows, records = random_rows(1300)
    local FITS, PRODUCT = "narrow in {-1, 0, 1}", "narrow * 0x7000000000000000"
    local function product_or(otherwise)
      return function(record)
        if record.narrow and math.abs(record.narrow) <= 1 then
          return record.narrow * 0x7000000000000000
        end
        return record[otherwise]
      end
    end
    for form, otherwise in pairs {
      ["if FITS then PRODUCT end"] = "nothing",
      ["if FITS then PRODUCT else narrow end"] = "narrow",
      ["if FITS then PRODUCT else wide end"] = "wide",
      ["if not (FITS) then wide else PRODUCT end"] = "wide",
      ["if not (FITS) then nil elseif PRODUCT then PRODUCT end"] = "nothing",
    } do
      local text = form:gsub("%u+", { FITS = FITS, PRODUCT = PRODUCT })
      assert_values(rows, records, text, product_or(otherwise))
    end
    for _, form in ipairs {
      "if narrow then %s end",
      "if narrow then %s else 0 end",
      "if not narrow then wide else %s end",
      "if %s then 1 end",
      "if %s then 1 else 2 end",
      "if %s > 0 then flag end",
      "if not narrow then 1 elseif %s then 2 end",
    } do
      assert.matches("overflow", data.failure(rows.with, rows, { value = form:format(PRODUCT) }))
    end
  end)

  it("has the type and unit that its branches share", function()
    local rows = random_rows(3)
    for text, expected in pairs {
      ["if flag then wide end"] = { "int", "duration" },
      ["if flag then 0 else wide end"] = { "int", "duration" },
      ["if flag then narrow else duration(nil) end"] = { "int", "duration" },
      ["if flag then narrow else real end"] = { "float" },
      ["if flag then big else 1 end"] = { "uint" },
      ["if narrow then flag end"] = { "bool" },
      ["if flag then span end"] = { "text" },
      ["if flag then nil else span end"] = { "text" },
    } do
      local column = rows:select({ value = text }):columns()[1]
      assert.same(expected, { column.type, column.unit }, text)
    end
  end)
end)

describe("on random tables,", function()
  local rows, records
  setup(function()
    math.randomseed(4)
    rows, records = random_rows(1300)
  end)

  it("tostring gives what Lua's does, and null for null", function()
    for _, name in ipairs { "narrow", "wide", "edge", "big", "flag", "word", "span", "nil" } do
      local function text_of(record)
        if record[name] ~= nil then
          return tostring(record[name])
        end
      end
      assert_values(rows, records, ("tostring(%s)"):format(name), text_of)
      assert_values(rows, records, ("tostring(%s) .. '!'"):format(name), function(record)
        return text_of(record) and text_of(record) .. "!"
      end)
    end
    assert_values(rows, records, "tonumber(tostring(real))", term("real").value)
    assert.equal("18446744073709551615", rows:value "first(tostring(0xffffffffffffffff))")
  end)

  local ZEROS = { int = 0, uint = 0, float = 0.0, bool = false, symbol = "", text = "" }

  local function assert_typed_as(column, text)
    local made = rows:select({ value = text }):columns()[1]
    local type = column.type:gsub("text", "symbol")
    assert.same({ type, column.unit }, { made.type, made.unit }, text)
  end

  it("zero and null have the type and unit of their argument, in every row", function()
    for _, column in ipairs(rows:columns()) do
      local zero, null = ("zero(%s)"):format(column.name), ("null(%s)"):format(column.name)
      assert_typed_as(column, zero)
      assert_typed_as(column, null)
      assert_values(rows, records, zero, function()
        return ZEROS[column.type]
      end)
      assert_values(rows, records, null, term("nil").value)
      assert_values(rows, records, column.name .. " or " .. zero, function(record)
        return record[column.name] or ZEROS[column.type]
      end)
      assert_values(rows, records, null .. " or " .. column.name, term(column.name).value)
    end
  end)

  it("zero gives the sum of no rows its unit", function()
    local total = rows:head(0):group({}, "total = sum(wide) or zero(sum(wide))")
    assert.same({ 0, "duration" }, { total:get "total", total:unit "total" })
  end)

  it("a unit around nil gives nulls of that unit", function()
    for _, unit in ipairs { "instant", "duration", "ticks", "bytes", "percent" } do
      local text = unit .. "(nil)"
      assert_typed_as({ type = "int", unit = unit }, text)
      assert_values(rows, records, text, term("nil").value)
      local both = rows:head(1):select({ value = text }):concat(rows:head(1):select "value = 5")
      assert.same({ { { NULL }, { 5 } }, unit }, { data.rows(both), both:unit "value" })
    end
  end)
end)
