-- Functions on text, lists and whole groups; and what `map` and `match` say of the rows that they harm.
local data = require "spec.support.data"
local host = require "spec.support.host"

local NULL = data.NULL

local function value(text, expression, parameters)
  return data.table({ "s:text" }, { { text } }):with({ x = expression }, parameters):get "x"
end

describe("a join that only filters", function()
  local rows = data.table({ "key:int", "n:int" }, { { 1, 10 }, { 2, 20 }, { NULL, 30 }, { 1, 40 } })
  local other = data.table({ "id:int", "n:int" }, { { 1, 0 }, { 1, 0 }, { NULL, 0 } })

  it("keeps each row that has a match once, and takes no columns", function()
    assert.same({ { 1, 10 }, { 1, 40 } }, data.rows(rows:semi_join(other, "key = id")))
  end)

  it("or keeps the rest, among them those with a null key", function()
    assert.same({ { 2, 20 }, { NULL, 30 } }, data.rows(rows:anti_join(other, "key = id")))
    assert.equal(4, #rows:anti_join(other:head(0), "key = id"))
  end)
end)

describe("a cross join", function()
  it("pairs each row with each of the other's, and so gives none if that has none", function()
    local left, right =
      data.table({ "a:int" }, { { 1 }, { 2 } }), data.table({ "b:int" }, { { 7 }, { 8 } })
    assert.same({ { 1, 7 }, { 1, 8 }, { 2, 7 }, { 2, 8 } }, data.rows(left:cross_join(right)))
    assert.same({}, data.rows(left:cross_join(right:head(0))))
  end)
end)

describe("an expression", function()
  it("chooses with if, and gives null where no branch fits", function()
    local rows = data.table({ "n:int" }, { { 1 }, { 2 }, { 3 }, { NULL } }):select {
      "word = if n == 1 then 'one' elseif n < 3 then 'two' end",
      "flag = if n > 1 then n == 3 else nil end",
      "safe = if n == 1 then n * 0x7000000000000000 else 0.5 end",
    }
    assert.same({
      { "one", NULL, 2.0 ^ 60 * 7 },
      { "two", false, 0.5 },
      { NULL, true, 0.5 },
      { NULL, NULL, 0.5 },
    }, data.rows(rows))
    assert.matches("'if' cannot mix", data.failure(value, "a", "if s then 1 else s end"))
    assert.matches("ends too early", data.failure(value, "a", "if s then 1"))
  end)

  it("makes text with tostring, and leaves null as it is", function()
    assert.equal("2", value("ab", "tostring(#s)"))
    assert.is_nil(value("ab", "tostring(tonumber(s))"))
  end)

  it("takes any name for a column's between backquotes", function()
    local rows = data.table({ "k:int", "at:int", "n:int" }, { { 1, 0, 5 }, { 2, 0, 7 } })
    assert.same({ 2 }, rows:pivot("k", "at", "sum(n)"):where("`0` > 6"):values "k")
  end)

  it("has Lua's match, gsub and tonumber", function()
    assert.equal("12", value("frame 12", "match(s, '%d+')"))
    assert.is_nil(value("frame", "match(s, $p)", { p = "%d" }))
    assert.equal("a-N-N", value("a-1-22", "gsub(s, '%d+', 'N')"))
    assert.equal(32, value("0x1f", "tonumber(s) + 1"))
    assert.matches("malformed pattern", data.failure(value, "a", "match(s, '[')"))
  end)

  it("takes a field from each way of writing pairs", function()
    for payload, expected in pairs {
      ["xa=1 a=two words b=3"] = "two words",
      ["z=1 a=S ==> b=2"] = "S",
      ["z=1, a=2, "] = "2",
      ["a=-1"] = "-1",
      ['{ z = "a = 1", a = "x, y" }'] = "x, y",
      ["b=1"] = false,
    } do
      assert.equal(expected or nil, value(payload, "field(s, 'a')"))
    end
  end)

  it("tests membership in a list of any length", function()
    local rows = data.table({ "n:int" }, { { 1 }, { 30 }, { NULL }, { 31 } })
    local thirty = {}
    for index = 1, 30 do
      thirty[index] = index
    end
    assert.same({ true, true, false, false }, rows:with("x = n in $l", { l = thirty }):values "x")
    assert.same({ 30, 31 }, rows:where("n in {30, 30 + 1} or n in {}"):values "n")
    assert.matches("cannot compare", data.failure(rows.where, rows, "n in {'a'}"))
  end)

  it("names no internal function in a mistake", function()
    local message = data.failure(value, "a", "zzzzzz(s)")
    assert.matches("count_distinct.*gsub", message)
    assert.not_matches("complement", message)
  end)
end)

describe("a group", function()
  local BIG = 1 << 60
  local rows = data.table({ "k:text", "x:int" }, {
    { "a", BIG + 2 },
    { "b", 5 },
    { "a", BIG + 4 },
    { "a", NULL },
    { "a", BIG + 4 },
    { "a", BIG + 6 },
  })

  it("has a sample's deviation, exact for large values, and a count of distinct values", function()
    local result = rows:group("k", { "sd = stddev(x)", "n = count_distinct(x)" })
    assert.near(math.sqrt(8 / 3), result:get "sd", 1e-12)
    assert.same({ { 3 }, { 1 } }, data.rows(result, "n"))
    assert.is_nil(result:get("sd", 2))
    assert.equal("duration", rows:group({}, "sd = stddev(duration(x % 8))"):unit "sd")
  end)

  it("gives each row its whole key's aggregate in over", function()
    local small =
      rows:with("x = x % 8"):over("k", { "m = mean(x)", "s = whole(sum(x))", "r = sum(x)" })
    assert.same(
      { { 4, 16, 2 }, { 5, 5, 5 }, { 4, 16, 6 } },
      data.rows(small:head(3), "m", "s", "r")
    )
  end)

  it("is spread over columns by pivot", function()
    local pivoted = rows:pivot("k", "x % 8", "count()")
    assert.equal("k,2,5,4,none,6\na,1,,2,1,1\nb,,1,,,\n", pivoted:render "csv")
  end)
end)

describe("map", function()
  it("rejects a row with its line, in a trace's account", function()
    local format = [[local lutra = require "lutra"
      return lutra.format { summary = "", tables = { events = function(trace)
        return trace.source:match(lutra.rule "{word}"):map("word", "n:int", function(word)
          return ({ one = 1, two = 2 })[word] or lutra.reject "no number"
        end)
      end } }]]
    local files = { ["own/formats/f.lua"] = format, log = "one\nsix\ntwo\nsix\n" }
    local result = host.with_files(files, "lutra summary log --input-format f")
    assert.matches("events +2\n.*lines used +2\n.*lines rejected +2\n", result.out)
    assert.matches(
      'log:2: rows left out by lutra.reject %(no number%): 2 %(first: "six"%)',
      result.err
    )
  end)
end)

describe("match", function()
  local function run(options)
    local code = [[local lutra = require "lutra"
      local rows = lutra.source_of("1 pid=2"):match(lutra.rule "{pid:int} {payload}")
      rows:match("payload", lutra.fields { { "pid", "int" } }%s):drop("payload"):write(io.stdout, "csv")]]
    return host.with_files({ ["s.lua"] = code:format(options) }, "lutra s.lua")
  end

  it("warns where it overwrites a column unasked", function()
    assert.equal("pid\n2\n", run("").out)
    assert.matches("^lutra: warning: s.lua:3: match overwrites the column 'pid'", run("").err)
  end)

  it("keeps the column under a prefix, or replaces it in silence when asked", function()
    assert.same({ out = "pid,new_pid\n1,2\n", err = "", status = 0 }, run ', { prefix = "new_" }')
    assert.same({ out = "pid\n2\n", err = "", status = 0 }, run ", { replace = true }")
  end)
end)

describe("computed text", function()
  local SCRIPT = [[local lutra = require "lutra"
    local function peak() return tonumber(io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)") end
    local lines, rule = lutra.source_of(("name\n"):rep(50000)), lutra.rule "{word}"
    local base, builder, early = lines:match(rule), lutra.builder { "x:text" }, nil
    local kept = base:select("x = 'kept ' .. row()", "c = 'constant'")
    builder:add "built"
    for round = 1, 60 do
      local made = base:with({ x = "$round .. ' some text that is computed ' .. row()" }, { round = round })
      assert(made:get("x", 7) == round .. " some text that is computed 7")
      assert(lutra.source_of(("again\n"):rep(600)):match(rule):value "count(word == 'again')" == 600)
      early = round == 15 and peak() or early
    end
    assert(#kept:where "x == 'kept ' .. row() and c == 'constant'" == 50000)
    print(builder:finish():get "x", peak() / early)]]

  it("is freed with its table, and no other is", function()
    local result = host.with_files({ ["s.lua"] = SCRIPT }, "lutra s.lua")
    local word, growth = result.out:match "(%S+)\t(%S+)"
    assert.same({ "built", "" }, { word, result.err })
    assert.is_true(os.getenv "LUTRA_SANITIZED" ~= nil or tonumber(growth) < 1.5, growth)
  end)
end)
