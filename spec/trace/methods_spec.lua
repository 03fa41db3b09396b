-- What a trace offers to formats and commands: cached values, optional tables, and choosing by time.
local data = require "spec.support.data"
local formats = require "lutra.trace.format"
local host = require "spec.support.host"
local lutra = require "lutra"
local traces = require "lutra.trace"

local NULL = data.NULL

local function open_with(tables)
  local format = formats.completed { name = "made-up", tables = tables }
  return traces.new(format, "log", lutra.source_of "1\n2\nthree\n", {})
end

local function demo()
  return lutra.open(host.sample "demo.ftrace")
end

describe("lutra.cached", function()
  it("runs its function once for each trace, whatever that gives", function()
    for _, value in ipairs { { 7 }, { false }, {} } do
      local calls = 0
      local cached = lutra.cached(function()
        calls = calls + 1
        return value[1]
      end)
      for count, trace in ipairs { demo(), demo() } do
        assert.equal(value[1], cached(trace))
        assert.equal(value[1], cached(trace))
        assert.equal(count, calls)
      end
    end
  end)

  it("keeps the values of functions apart, and out of the list of tables", function()
    local trace = demo()
    local names = trace:tables()
    for number = 1, 200 do
      local cached = lutra.cached(function()
        return number
      end)
      assert.equal(number, cached(trace))
      collectgarbage "step"
    end
    assert.same(names, trace:tables())
  end)

  local function scan(trace)
    return trace.source:match(lutra.rule "{n:int}")
  end

  it("tries again after a failure, and counts lines and problems once #warns", function()
    local calls = 0
    local cached = lutra.cached(function(trace)
      calls = calls + 1
      local rows = scan(trace)
      trace:report { kind = "odd", message = "odd things", count = 3 }
      assert(calls > 1, "not yet")
      return rows
    end)
    local trace = open_with { first = cached, second = cached }
    assert.matches("not yet", data.failure(cached, trace))
    assert.same({ 2, 2, 2 }, { #trace.first, #trace.second, calls })
    assert.same({ used = 2, ignored = 0, rejected = 1 }, trace:lines())
    assert.equal(3, data.problems(trace).odd)
  end)

  it("keeps its account when the table that called it fails #warns", function()
    local cached, calls = lutra.cached(scan), 0
    local trace = open_with {
      numbers = function(own)
        local rows = cached(own)
        calls = calls + 1
        assert(calls > 1, "not yet")
        return rows
      end,
    }
    assert.matches("not yet", data.failure(trace.lines, trace))
    assert.same({ used = 2, ignored = 0, rejected = 1 }, trace:lines())
  end)

  it("refuses a circle, by the name of the table that is being built", function()
    local first, second
    first = lutra.cached(function(trace)
      return second(trace)
    end)
    second = lutra.cached(function(trace)
      return first(trace)
    end)
    local trace = open_with { numbers = first }
    assert.matches("'numbers' is defined in terms of itself", data.failure(trace.lines, trace))
    assert.matches("a cached function is defined in terms of itself", data.failure(first, trace))
  end)

  it("takes a function, and then a trace", function()
    assert.matches("must be a function", data.failure(lutra.cached, "scan"))
    assert.matches("takes a trace, not a nil", data.failure(lutra.cached(scan)))
  end)
end)

describe("trace:optional", function()
  local trace = open_with {
    numbers = function()
      return data.table({ "a:int", "b:int" }, { { 1, 2 }, { 3, 4 } })
    end,
  }

  it("gives the named columns, with nulls for one that the table lacks", function()
    assert.same({ { 2, NULL }, { 4, NULL } }, data.rows(trace:optional("numbers", "b", "c")))
  end)

  it("gives no rows of those columns, if the trace lacks the table", function()
    assert.equal("b,c\n", trace:optional("letters", "b", "c"):render "csv")
  end)
end)

describe("trace:will_read", function()
  it("tells the format which tables may be read, and adds up", function()
    local trace = demo()
    assert.is_true(trace:may_read "slices")
    trace:will_read "sched"
    assert.same({ false, true }, { trace:may_read "slices", trace:may_read("slices", "sched") })
    trace:will_read "slices"
    assert.same({ true, true }, { trace:may_read "slices", trace:may_read "sched" })
  end)

  it("has no effect once a table has been read", function()
    local trace = demo()
    assert.is_true(#trace.sched > 0)
    trace:will_read "sched"
    assert.is_true(trace:may_read "slices")
  end)

  it("leaves every table and the account of lines as they are", function()
    local whole = demo()
    for _, announced in ipairs { "sched", "slices", "threads" } do
      local trace = demo()
      trace:will_read(announced)
      assert.equal(whole[announced]:render "csv", trace[announced]:render "csv")
      for _, name in ipairs(whole:tables()) do
        assert.equal(whole[name]:render "csv", trace[name]:render "csv", name)
      end
      assert.same(whole:lines(), trace:lines())
    end
  end)
end)

describe("choosing by time", function()
  local FIRST, LAST = 100, 130
  local trace = open_with {
    events = function()
      return data.table({ "ts:instant", "name" }, { { FIRST, "a" }, { LAST, "b" } })
    end,
  }

  local function maybe(value)
    if math.random(4) > 1 then
      return value
    end
  end

  -- `is_chosen` gets a span, and a function that says whether an instant is in the window.
  local function on_random_spans(method, is_chosen)
    math.randomseed(35)
    for trial = 1, 300 do
      local spans, expected = {}, {}
      local from, to = maybe(math.random(FIRST, 114)), maybe(math.random(115, LAST))
      local where = maybe "id % 3 > 0"
      local function is_inside(instant)
        return instant >= (from or instant) and instant < (to or math.huge)
      end
      for id = 1, data.pick { 0, 1, 30 } do
        local span = { ts = math.random(FIRST, LAST), dur = maybe(math.random(0, 9)) }
        spans[id] = { id, span.ts, span.dur or NULL }
        if (not where or id % 3 > 0) and is_chosen(span, is_inside) then
          table.insert(expected, spans[id])
        end
      end
      local rows = data.table({ "id:int", "ts:instant", "dur:duration" }, spans)
      local found = trace[method](trace, rows, { from = from, to = to, where = where })
      assert.same(expected, data.rows(found), "trial " .. trial)
    end
  end

  it("starting_in gives the spans that start in the window, whole", function()
    on_random_spans("starting_in", function(span, is_inside)
      return is_inside(span.ts)
    end)
  end)

  it("overlapping gives those that have any instant in it, whole", function()
    on_random_spans("overlapping", function(span, is_inside)
      for instant = span.ts, span.ts + math.max((span.dur or 0) - 1, 0) do
        if is_inside(instant) then
          return true
        end
      end
      return false
    end)
  end)

  it("overlapping takes rows with no length as instants, as narrow does", function()
    local found = trace:overlapping(trace.events:select "ts", { from = FIRST + 1 })
    assert.same({ LAST }, found:values "ts")
  end)

  it("between gives one span, whose missing ends are the trace's", function()
    assert.same({ { FIRST, LAST - FIRST } }, data.rows(trace:between()))
    assert.same({ { 110, LAST - 110 } }, data.rows(trace:between(110)))
    assert.same({ { FIRST, 110 - FIRST } }, data.rows(trace:between(nil, 110)))
    assert.same({ { 120, 0 } }, data.rows(trace:between(120, 110)))
    local span = trace:between(0, 5)
    assert.same({ "instant", "duration" }, { span:unit "ts", span:unit "dur" })
  end)

  it("between counts ticks, if the trace does", function()
    local ticking = open_with {
      events = function()
        return data.table({ "ts:ticks", "name" }, { { 1, "a" }, { 9, "b" } })
      end,
    }
    local span = ticking:between(2, 5)
    assert.same(
      { { { 2, 3 } }, "ticks", "ticks" },
      { data.rows(span), span:unit "ts", span:unit "dur" }
    )
  end)
end)

describe("a format's detect", function()
  local FORMAT = [[
    return require("lutra").format {
      summary = "",
      detect = function(_, surest)
        io.stderr:write(("%%s got %%.2f\n"):format("%s", surest))
        return %s
      end,
      tables = {},
    }
  ]]

  it("gets the certainty of the surest format before it", function()
    local result = host.with_files({
      ["own/formats/a.lua"] = FORMAT:format("a", 0.6),
      ["own/formats/b.lua"] = FORMAT:format("b", 0.3),
      ["own/formats/c.lua"] = FORMAT:format("c", "surest < 0.5"),
      ["name.lua"] = 'print(require("lutra").open("log").format)',
      log = "nothing known\n",
    }, "lutra name.lua")
    assert.same({ "a got 0.00\nb got 0.60\nc got 0.60\n", "a\n" }, { result.err, result.out })
  end)
end)
