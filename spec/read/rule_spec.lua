local core = require "lutra.core"
local data = require "spec.support.data"
local lutra = require "lutra"

local function parse(template, line)
  return lutra.rule(template):parse(line)
end

local function lines_table(lines)
  local rows = lutra.builder { "line:text" }
  for _, line in ipairs(lines) do
    rows:add(line)
  end
  return rows:finish()
end

describe("a rule", function()
  it("reads each type of field", function()
    assert.same(
      { a = 7, b = -9223372036854775807 - 1, c = -1, d = 255, e = -0.25, f = "x y", g = "z z" },
      parse(
        "{a:id} {b:int} {c:uint} {d:hex} {e:float} {f}, {g:rest}",
        "7 -9223372036854775808 18446744073709551615 0xFf -25e-2 x y, z z"
      )
    )
  end)

  it("turns decimals into nanoseconds exactly", function()
    for line, ns in pairs {
      ["1700000000.123456789"] = 1700000000123456789,
      ["1.5"] = 1500000000,
      ["12"] = 12000000000,
      ["-0.000001"] = -1000,
      ["0.1234567891234"] = 123456789,
    } do
      assert.equal(ns, parse("{t:seconds}", line).t)
      assert.equal("integer", math.type(parse("{t:seconds}", line).t))
    end
    assert.same({ a = 1500000, b = 2250, c = 3 }, parse("{a:ms} {b:us} {c:ns}", "1.5 2.25 3.9"))
    assert.is_nil(parse("{t:decimal_seconds}", "12"))
  end)

  it("does not match a number that does not fit", function()
    for template, line in pairs {
      ["{n:id}"] = "2147483648",
      ["{n:int}"] = "9223372036854775808",
      ["{n:uint}"] = "18446744073709551616",
      ["{n:hex}"] = "10000000000000000",
      ["{n:seconds}"] = "9223372036.854775808",
      ["{n:float}"] = "1e999",
    } do
      assert.is_nil(parse(template, line), template)
    end
  end)

  it("takes a brace literally unless a name follows", function()
    assert.same({ n = 1 }, parse("{ cpu = {n:int} }", "{ cpu = 1 }"))
    assert.same({ n = 1 }, parse([[\{cpu={n:int}}]], "{cpu=1}"))
  end)

  it("names the alternative, and counts every line", function()
    local rule = lutra.rule {
      { "note", "#{_:rest}", ignore = true },
      { "pair", "{a:int} {b:int}" },
      { "one", "{a:int}" },
    }
    local rows, tally = lutra.source_of("# x\n1 2\r\n\n what \n3"):match(rule)
    assert.same(
      { { 1, 2, "pair", "1 2", 2 }, { 3, data.NULL, "one", "3", 5 } },
      data.rows(rows, "a", "b", "rule", "raw", "line(raw)")
    )
    assert.same({ 2, 2, 1 }, { tally.used, tally.ignored, tally.rejected })
    assert.same(
      { { " what ", 4, 10 } },
      data.rows(tally.first_rejected, "raw", "line(raw)", "offset(raw)")
    )
    assert.equal("3", tally.unterminated:get "raw")
  end)

  it("chooses its alternative by a column", function()
    local rows = data.table(
      { "kind", "text" },
      { { "a", "1" }, { "b", "1" }, { "c", "1" }, { "a", "x" }, { "a" } }
    )
    local rule = lutra.rule { by = "kind", { "a", "{n:int}" }, { "word", "{w}", when = "b" } }
    local N = data.NULL
    assert.same(
      { { 1, N }, { N, "1" }, { N, N }, { N, N }, { N, N } },
      data.rows(rows:match("text", rule), "n", "w")
    )
  end)

  it("tries more than 64 alternatives in order", function()
    local spec = {}
    for n = 1, 100 do
      spec[n] = { "n" .. n, ("k%d={v:int}"):format(n) }
    end
    assert.same({ v = 5, rule = "n100" }, parse(spec, "k100=5"))
  end)

  it("gives up on a line that would take too long, and goes on", function()
    local rule = lutra.rule "{a}-{b}-{c}-{d}-{e}-{f}!"
    local _, tally = lutra.source_of(("-"):rep(100000) .. "\n1-2-3-4-5-6!\n"):match(rule)
    assert.same({ 1, 1 }, { tally.used, tally.rejected })
  end)

  it("says what is wrong with its template", function()
    for template, message in pairs {
      ["{a:integer}"] = "no field type 'integer'",
      ["{a"] = "brace",
      ["{?a"] = "brace",
      ["a?}"] = "brace",
      ["{a} {a}"] = "comes twice",
    } do
      assert.matches(
        "rule_spec.lua:%d+: .*" .. message,
        data.failure(function()
          lutra.rule(template)
        end)
      )
    end
    assert.matches(
      "two types",
      data.failure(function()
        lutra.rule { "{a:int}", "{a}" }
      end)
    )
  end)

  it("checks its samples", function()
    assert.matches(
      "gives n = 5, not 6",
      data.failure(function()
        lutra.rule({ "{n:int}", samples = { { "5", n = 6 } } }):check()
      end)
    )
    assert.matches(
      "matches 'any'",
      data.failure(function()
        lutra.rule({ { "any", "{_}" }, { "number", "{n:int}", samples = { "5" } } }):check()
      end)
    )
  end)

  it("reads a time of day", function()
    local rule = lutra.rule "{ts:time_of_day}"
    assert.same({ ts = 58464990548000 }, rule:parse "16:14:24.990548")
    assert.same({ ts = 90061000000000 }, rule:parse "25:01:01")
    for _, wrong in ipairs { "1:60:00", "1:00:61", "1:00", "1:00:-5", "1::5", "9999999:00:00" } do
      assert.is_nil(rule:parse(wrong), wrong)
    end
  end)

  it("explains where it stops", function()
    local rule = lutra.rule {
      { "comment", "#{_:rest}", ignore = true },
      { "call", "{name:word}({args:text}) = {result:int}{? <{took:seconds}>?}" },
      { "exit", "+++ exited with {status:int} +++" },
    }
    for line, expected in pairs {
      ["f(a) = 1"] = "it matches 'call'",
      ["# note"] = "it is ignored",
      ["f(a) = x"] = "'call', stops at column 8, where it expects {result:int}:\n  f(a) = x\n         ^",
      ["f(a, b c"] = "stops at column 3, where it expects {args:text}, then ')':",
      ["f(a) = 1 <soon>"] = "stops at column 11, where it expects {took:seconds}",
      ["  +++ exited with 0 +++ twice"] = "'exit', stops at column 24, where it expects the end of the line",
    } do
      assert.matches(expected, rule:explain(line), 1, true)
    end
  end)

  it("of a bundled format matches its samples", function()
    local rules = require "lutra.read.rule"
    local made = rules.record()
    for name in pairs(package.loaded) do
      package.loaded[name] = not name:find "^lutra%.formats%." and package.loaded[name] or nil
    end
    for _, name in ipairs(require("lutra.trace.search").names "formats") do
      require(require("lutra.formats." .. name).module or "lutra")
    end
    local count = 0
    for _, rule in ipairs(made) do
      count = count + rule:check()
    end
    assert.is_true(count > 40)
  end)
end)

-- The matcher as the manual defines it, by trying every way in turn.
local function reference(parts, index, line, at, fields)
  local part = parts[index]
  if not part then
    return at > #line and fields or nil
  end
  local function continue(stop, value)
    local extended = setmetatable({ [part.name or "_"] = value }, { __index = fields })
    return reference(parts, index + 1, line, stop, extended)
  end
  if part.skip then
    return continue(at) or reference(parts, index + 1 + part.skip, line, at, fields)
  elseif part.shortest then
    for stop = at + part.least, #line:match(part.shortest, at) + at do
      local found = continue(stop, line:sub(at, stop - 1))
      if found then
        return found
      end
    end
    return nil
  end
  local text = line:match(part.pattern, at) or part.or_end and at > #line and ""
  local value = text and (part.value or tostring)(text)
  return value and continue(at + #text, value) or nil
end

local function whole_number(most)
  return function(text)
    local number = tonumber(text)
    return math.type(number) == "integer" and number <= most and number or nil
  end
end

local function random_text(alphabet, longest)
  local text = ""
  for _ = 1, math.random(0, longest) do
    text = text .. data.pick(alphabet)
  end
  return text
end

local ALPHABET = { "a", "b", "-", ":", " ", "\t", "0", "1", "7", "é", "abababab" }
local DIGITS = { "0", "1", "7", "214748364" }

-- Each gives its template, and `example`, text that it is likely to match.
local FIELDS = {
  { type = "name", shortest = "^.*", least = 0, alphabet = ALPHABET },
  { type = "text", shortest = "^.*", least = 0, alphabet = ALPHABET },
  { type = "word", shortest = "^[^ \t]*", least = 1, alphabet = { "a", "-", "1" } },
  { type = "rest", pattern = "^.*", alphabet = ALPHABET },
  { type = "[%da]", pattern = "^[%da]+", alphabet = { "a", "1", "7" } },
  { type = "[0-1]2", pattern = "^[01][01]", alphabet = { "01", "7" } },
  { type = "id", pattern = "^%d+", value = whole_number(2147483647), alphabet = DIGITS },
  { type = "int", pattern = "^[-+]?%d+", value = whole_number(math.maxinteger), alphabet = DIGITS },
}

local function random_parts(parts, count, depth)
  local template = ""
  for _ = 1, count do
    local roll = math.random(10)
    if roll <= 5 then
      local part = setmetatable({ name = "f" .. #parts }, { __index = data.pick(FIELDS) })
      parts[#parts + 1], template = part, ("%s{%s:%s}"):format(template, part.name, part.type)
    elseif roll <= 7 and template:find "}$" then
      parts[#parts + 1] = { pattern = "^[ \t]+", or_end = true, alphabet = { " " }, text = " " }
      parts[#parts + 1], template = { pattern = "^:", text = ":" }, template .. " :"
    elseif roll <= 8 or depth == 2 then
      local text = data.pick { "a", "-", ":", "1", "abababab:a" }
      parts[#parts + 1], template =
        { pattern = "^" .. text:gsub("%-", "%%-"), text = text }, template .. text
    else
      local option, first = {}, #parts + 1
      parts[first] = option
      template = template .. "{?" .. random_parts(parts, math.random(2), depth + 1) .. "?}"
      option.skip = #parts - first
    end
  end
  return template
end

local function random_line(parts)
  local line, index = "", 1
  while parts[index] do
    local part = parts[index]
    line = line
      .. (
        part.text
        or part.alphabet and data.pick(part.alphabet) .. random_text(part.alphabet, 2)
        or ""
      )
    line = line .. (math.random(20) == 1 and data.pick(ALPHABET) or "")
    index = index + 1 + (part.skip and math.random(2) == 1 and part.skip or 0)
  end
  return line
end

local function other_digits(line)
  return (line:gsub("%d", function()
    return data.pick { "0", "1", "2", "9" }
  end))
end

describe("the matcher", function()
  it("agrees with a plain definition on random templates and lines", function()
    math.randomseed(20260101)
    local matched, lines_tried = 0, 0
    for _ = 1, 150 do
      local parts, lines = {}, {}
      local template = random_parts(parts, math.random(6), 0)
      -- Enough lines, differing only in their digits, that shapes are remembered.
      for index = 1, 640 do
        lines[index] = index <= 80 and random_line(parts) or other_digits(lines[index - 80])
      end
      local rows = lines_table(lines):match("line", lutra.rule { { "hit", template } })
      for _, row in ipairs(rows:records()) do
        local fields = reference(parts, 1, row.line:match "^[ \t]*(.-)[ \t]*$", 1, {})
        local agrees = (fields ~= nil) == (row.rule ~= nil)
        for _, part in ipairs(parts) do
          agrees = agrees and (not part.name or (fields or {})[part.name] == row[part.name])
        end
        if not agrees then
          error(("%q on %q"):format(template, row.line))
        end
        matched, lines_tried = matched + (fields and 1 or 0), lines_tried + 1
      end
    end
    assert.is_true(matched > lines_tried / 4 and matched < lines_tried * 0.9)
  end)

  it("gives the same rows from a source as from a column, on any number of threads", function()
    math.randomseed(5)
    local lines = {}
    for index = 1, 60000 do
      lines[index] = data.pick { "# note", "?", "" }
        .. ("%d %s"):format(math.random(1 << 32), random_text(ALPHABET, 4))
    end
    local rule = lutra.rule { { "note", "#{_:rest}", ignore = true }, { "row", "{n:id} {word}" } }
    local expected = lines_table(lines)
      :with("at = row()")
      :match("line", rule)
      :where("rule")
      :select("n", "word", "at")
    local source, before = lutra.source_of(table.concat(lines, "\n")), core.jobs()
    for _, jobs in ipairs { 1, 2, 7, before } do
      core.jobs(jobs)
      local rows, tally = source:match(rule)
      assert.is_true(
        expected:render "csv" == rows:select("n", "word", "at = line(raw)"):render "csv"
      )
      assert.equal(#lines, tally.used + tally.ignored + tally.rejected)
    end
    assert.is_true(#expected > 5000)
  end)
end)

describe("the sched_switch extractor", function()
  local TEMPLATE = "prev_comm={prev_comm} prev_pid={prev_tid:id} prev_prio={prev_prio:int} prev_state={prev_state:word} "
    .. "==> next_comm={next_comm} next_pid={next_tid:id} next_prio={next_prio:int}{? {_:rest}?}"
  local PIECES = {
    "a",
    "kworker/0:1",
    " ",
    "=",
    "\t",
    "-7",
    " prev_pid=3",
    " next_pid=4 next_prio=1",
    " ==> ",
    "é",
  }

  local function payload()
    local function name()
      return math.random(3) > 1 and data.pick { "app", "Jit thread pool", "x" }
        or random_text(PIECES, 3)
    end
    local function number()
      return data.pick {
        0,
        1,
        120,
        65534,
        123456789,
        120,
        7,
        2147483647,
        math.random(4) == 1 and -2 or 9,
        1 << math.random(32),
      }
    end
    local text = ("prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s ==> next_comm=%s next_pid=%d next_prio=%d%s"):format(
      name(),
      number(),
      number(),
      data.pick { "S", "R+", "D|K", "130" },
      name(),
      number(),
      number(),
      data.pick { "", "", " next_info=fff,1", "x" }
    )
    local at = math.random(#text)
    return data.pick {
      text,
      text,
      text,
      text:sub(1, at),
      text:sub(1, at) .. data.pick(PIECES) .. text:sub(at + math.random(2)),
    }
  end

  it("gives what its template gives, or declines", function()
    math.randomseed(11)
    local lines = {}
    for index = 1, 20000 do
      lines[index] = payload()
    end
    local rows = lines_table(lines)
    local both = rows:match(
      "line",
      lutra.rule { { "tuned", extractor = "sched_switch" }, { "template", TEMPLATE } }
    )
    assert.is_true(
      both:drop("rule"):render "json" == rows:match("line", lutra.rule(TEMPLATE)):render "json"
    )
    assert.is_true(both:value "count(rule == 'tuned')" > 4000)
    assert.is_true(both:value "count(rule == 'template')" > 1000)
  end)
end)

describe("a rule of alternatives", function()
  it("refuses a field that would hide the alternative's name", function()
    assert.matches("cannot be called 'rule'", data.failure(lutra.rule, { { "a", "{rule}" } }))
  end)
end)
