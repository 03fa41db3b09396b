local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local N = data.NULL

local function sample(name)
  return lutra.open(host.sample("chrome/" .. name .. ".json"))
end

local function of_events(...)
  return lutra.open(host.file("[" .. table.concat({ ... }, ",\n") .. "]"))
end

local function X(name, ts, dur, more)
  return ('{"ph":"X","pid":1,"tid":1,"name":"%s","ts":%s,"dur":%s%s}'):format(
    name,
    ts,
    dur,
    more or ""
  )
end

describe("the chrome format", function()
  it("makes slices of whole spans, of begins and ends, and of async spans", function()
    assert.same(
      {
        { 100000, 100000, 69500, 0, "task", "page", "1", "2", false, "Main", "Renderer" },
        { 110000, 150000, 150000, 0, "fetch", "net", "1", "fetch", true, N, "Renderer" },
        { 120000, 30500, 30500, 1, "layout", "page", "1", "2", false, "Main", "Renderer" },
        { 300000, 40000, 40000, 0, "paint", "page", "1", "3", false, N, "Renderer" },
      },
      data.rows(
        sample("page").slices,
        "ts",
        "dur",
        "self",
        "depth",
        "name",
        "category",
        "process",
        "track",
        "async",
        "thread",
        "process_name"
      )
    )
  end)

  it("does not put slices that lack a tid on tracks of their own, since they nest", function()
    local trace =
      of_events('{"ph":"X","name":"a","ts":0,"dur":9}', '{"ph":"X","name":"b","ts":1,"dur":5}')
    assert.same(
      { { 0, 4000, N }, { 1, 5000, N } },
      data.rows(trace.slices, "depth", "self", "track")
    )
  end)

  it("keeps the args of both ends for field()", function()
    assert.same(
      { { "a/b", "ok", N }, { N, N, N }, { N, N, "12" }, { N, N, N } },
      data.rows(
        sample("page").slices,
        "url = field(args, 'url')",
        "result = field(args, 'result')",
        "n = field(args, 'nodes')"
      )
    )
  end)

  it("gives marks, counters, flows and names", function()
    local trace = sample "page"
    assert.same({
      { 105000, "instant", "click" },
      { 150000, "instant", "fetch" },
      { 320000, "unfinished", "idle" },
    }, data.rows(trace.marks, "ts", "kind", "name"))
    assert.same(
      { { 100000, "heap used", 5.0, "1" }, { 100000, "heap free", 0.5, "1" } },
      data.rows(trace.counters, "ts", "name", "value", "process")
    )
    assert.same(
      { { 130000, 290000, "post", 3, "layout", 4, "paint" } },
      data.rows(
        trace.flows,
        "ts",
        "arrival",
        "name",
        "source",
        "source_name",
        "target",
        "target_name"
      )
    )
    assert.same({ { 1, "Renderer", N } }, data.rows(trace.processes))
    assert.same({ first = 100000, last = 340000 }, trace:span():record())
    assert.same({ unfinished = 1, unread_samples = 1 }, data.problems(trace, "info"))
  end)

  it("lets an end close the begin that it names, and ignores their dur #warns", function()
    local function edge(phase, name, ts)
      return ('{"ph":"%s","pid":1,"tid":1,"name":"%s","ts":%d,"dur":0}'):format(phase, name, ts)
    end
    local trace = of_events(
      edge("E", "stray", 0),
      edge("E", "a", 5),
      edge("B", "a", 1),
      edge("B", "b", 2),
      X("lost", 7, -1)
    )
    assert.same({ { "a", 4000 } }, data.rows(trace.slices, "name", "dur"))
    assert.same(
      { { "untimed", "stray" }, { "unfinished", "b" }, { "unfinished", "lost" } },
      data.rows(trace.marks, "kind", "name")
    )
  end)

  it(
    "pairs async spans by category, scope, id and name; and a local id by its process too",
    function()
      local function edge(phase, pid, ts, id)
        return ('{"ph":"%s","pid":%d,"name":"n","cat":"c","ts":%d,%s}'):format(phase, pid, ts, id)
      end
      local own, global = '"id2":{"local":1}', '"id2":{"global":"1"}'
      local trace = of_events(
        edge("b", 1, 1, own),
        edge("b", 2, 2, own),
        edge("S", 1, 3, global),
        edge("b", 1, 4, '"id":1,"scope":"s"'),
        edge("e", 1, 11, own),
        edge("e", 2, 22, own),
        edge("F", 2, 33, '"id":1'),
        edge("e", 1, 44, '"id":1,"scope":"s"')
      )
      assert.same({ 10000, 20000, 30000, 40000 }, trace.slices:values "dur")
    end
  )

  it("chains the steps of a flow, keeps one with a missing end, and follows bind_id", function()
    local function point(phase, id, ts)
      return ('{"ph":"%s","pid":1,"tid":1,"name":"f","id":%d,"ts":%d,"bp":"e"}'):format(
        phase,
        id,
        ts
      )
    end
    local trace = of_events(
      X("a", 0, 5, ',"bind_id":"0x9","flow_out":true'),
      X("b", 10, 5),
      X("c", 20, 5, ',"bind_id":"0x9","flow_in":true'),
      point("s", 1, 1),
      point("t", 1, 11),
      point("f", 1, 21),
      point("s", 2, 12),
      point("f", 3, 22)
    )
    assert.same({
      { "0x9", "a", "c" },
      { "1", "a", "b" },
      { "1", "b", "c" },
      { "2", "b", N },
      { "3", N, "c" },
    }, data.rows(trace.flows, "id", "source_name", "target_name"))
  end)

  it("takes the first of two equal spans for the parent, but the last in clang's files", function()
    assert.same(
      { first = 0, last = 1 },
      data.map(of_events(X("first", 1, 5), X("last", 1, 5)).slices, "name", "depth")
    )
    local function source(phase, ts, file)
      return ('{"ph":"%s","pid":1,"tid":1,"cat":"Source","name":"Source","id":0,"ts":%d,"args":{"detail":"%s"}}'):format(
        phase,
        ts,
        file
      )
    end
    local clang = of_events(
      source("b", 2, "inner.h"),
      source("e", 3, "inner.h"),
      source("b", 2, "outer.h"),
      source("e", 5, "outer.h"),
      X("Frontend", 1, 5),
      X("ExecuteCompiler", 1, 5)
    )
    assert.same(
      { Frontend = 1, ExecuteCompiler = 0 },
      data.map(clang.slices:where "not async", "name", "depth")
    )
    assert.same(
      { ["inner.h"] = 1000, ["outer.h"] = 2000 },
      data.map(clang.slices:where "async", "field(args, 'detail')", "self")
    )
  end)

  it("tells counters of one name apart by their ids", function()
    local counter = '{"ph":"C","pid":1,"name":"n","id":%d,"ts":1,"args":{"k":1}}'
    assert.same(
      { "n 1 k", "n 2 k" },
      of_events(counter:format(1), counter:format(2)).counters:values "name"
    )
  end)

  it("keeps the other members as text", function()
    assert.equal(
      "1735632360000000001",
      data.map(sample("rank0").metadata, "name", "value").baseTimeNanoseconds
    )
  end)

  it("leaves a producer's sums out of hot lists, and says so", function()
    local path = host.sample "chrome/rank0.json"
    for _, words in ipairs {
      { "top", path },
      { "summary", path },
      { "diff", path, host.sample "chrome/page.json" },
      { "report", path, "-o", "-" },
    } do
      local out = host.run(table.unpack(words)).out
      assert.matches("only repeat the time of others are left out", out)
      assert.not_matches("PyTorch Profiler", out)
    end
    assert.matches("^name[^\n]*\nPyTorch Profiler", host.run("top", path, "--all").out)
  end)

  it("takes a producer from an override, and refuses a mistake in one", function()
    local function top(role, condition)
      local override = [[local p = require("lutra").original "formats/chrome/producers"
        p.mine = { name = "Mine", sign = "category == 'page'", roles = { { %q, %q } } }
        return p]]
      local files = { ["own/formats/chrome/producers.lua"] = override:format(role, condition) }
      return host.with_files(
        files,
        "lutra top --format csv " .. host.quote(host.sample "chrome/page.json")
      )
    end
    assert.matches("\nfetch,.*\nlayout,", top("sum", "name == 'task'").out)
    assert.not_matches("task", top("sum", "name == 'task'").out)
    assert.matches("producers.lua: .*role 'summ'", top("summ", "true").err)
    assert.matches("producers.lua: .*'nmae'", top("sum", "nmae == 'task'").err)
  end)

  it("gives each member of args a typed column in `events`", function()
    local rows = sample("rank0"):run("events", { "Memcpy HtoD (Pinned -> Device)" })
    assert.same({ { 1, 11, 32768 } }, data.rows(rows, "`External id`", "correlation", "bytes"))
  end)
end)

describe("ftrace text inside Chrome's JSON", function()
  it("gives the kernel's tables", function()
    local trace = sample "system_events"
    assert.same({ "chrome", 2, {} }, { trace.format, #trace.events, data.problems(trace) })
    assert.equal(750000, data.map(trace:run "threads", "tid", "running")[2500])
  end)

  it("meets the file's own slices", function()
    local text = host.read(host.sample "chrome/system_events.json"):gsub(
      "%[%]",
      '[{"ph":"X","pid":2500,"tid":2500,"name":"draw","ts":61000500,"dur":1000}]',
      1
    )
    local trace = lutra.open(host.file(text))
    assert.same(
      { { "draw", 1000000, 250000 } },
      data.rows(trace:run("top", { states = true }), "name", "total", "running")
    )
    assert.same({ first = 61000000000, last = 61001500000 }, trace:span():record())
    assert.same({ 3, 3 }, { #trace.events, trace:lines().used })
  end)

  it("is read by the format ftrace too", function()
    assert.equal(
      2,
      #lutra.open(host.sample "chrome/system_events.json", { input_format = "ftrace" }).events
    )
  end)
end)

describe("a file that is not valid JSON", function()
  local A, C = X("a", 1, 1), X("c", 3, 1)

  local function outcome(text)
    local trace = lutra.open(host.file(text))
    return trace.slices:values "name", data.problems(trace), trace
  end

  local function in_object(middle)
    return ('{"schemaVersion":1,"traceEvents":[%s,\n%s,\n%s],"after":2}'):format(A, middle, C)
  end

  for what, text in pairs {
    ["no closing bracket"] = "[" .. A .. "," .. C,
    ["no closing bracket after a comma"] = "[" .. A .. ",\n" .. C .. ",\n",
    ["commas before brackets"] = '{"traceEvents":[' .. A .. "," .. C:gsub("}$", ",}") .. ",],}",
    ["an empty element, and commas that start lines"] = '{"traceEvents" : [{}\n,'
      .. A
      .. "\n\t,"
      .. C
      .. "]}",
    ["a second array"] = "[" .. A .. "]\n[" .. C .. "]",
    ["an event on each line"] = A .. "\n" .. C .. "\n",
  } do
    it("loses nothing to " .. what, function()
      local names, warnings = outcome(text)
      assert.same({ { "a", "c" }, {} }, { names, warnings })
    end)
  end

  for what, case in pairs {
    ["backslashes that are not escaped"] = {
      X([[torch\cuda\__init__.py]], 2, 1),
      [[torch\cuda\__init__.py]],
    },
    ["raw control bytes"] = { X("b\n\1\0\t", 2, 1), "b\n\1\0\t" },
    ["bytes that are not UTF-8"] = { X("b\xff\xc3", 2, 1), "b\xff\xc3" },
    ["bare words"] = {
      X("b", 2, 1, ',"tdur":inf,"args":{"warps":inf,"size":torch.Size([1, 2])}'),
      "b",
    },
    ["keys with no value"] = { X("b", 2, 1, ',"cat":,"args":{"group": ,"ranks":}'), "b" },
  } do
    it("keeps an event with " .. what, function()
      local names, warnings = outcome(in_object(case[1]))
      assert.same({ { "a", case[2], "c" }, {} }, { names, warnings })
    end)
  end

  for what, broken in pairs {
    ["a quote in its name"] = X('b"b', 2, 1),
    ["two quotes in its name"] = X('say "b" now', 2, 1),
    ["a quote in its args"] = X("b", 2, 1, ',"args":{"k":"b"b"}'),
    ["a backslash before its last quote"] = X("C:\\", 2, 1),
    ["a missing half"] = X("b", 2, 1):sub(1, 20),
    ["a missing half of its args"] = X("b", 2, 1, ',"args":{"k":1,"l":2}'):sub(1, -9),
    ["a time past 64 bits"] = X("b", "9223372036854775808", 1),
    ["args nested too deeply"] = X("b", 2, 1, ',"args":' .. ("["):rep(5000) .. ("]"):rep(5000)),
  } do
    it("loses only an event with " .. what .. ", and gives its offset", function()
      local text = in_object(broken)
      local names, warnings, trace = outcome(text)
      assert.same(
        { { "a", "c" }, { unreadable = 1 }, "2" },
        { names, warnings, trace.metadata:get("value", 2) }
      )
      local offset = text:find ",\n" + 1
      assert.equal(offset, trace.problems:get "offset")
      assert.matches(
        ":2, byte " .. offset .. ": unreadable elements",
        host.run("top", trace.path).err
      )
    end)
  end

  it("keeps the members that follow a broken last event", function()
    local names, warnings, trace =
      outcome(('{"traceEvents":[%s,%s],"after":2}'):format(A, X('b"', 2, 1, ',"args":{"l":[1]}')))
    assert.same(
      { { "a" }, { unreadable = 1 }, { "after" } },
      { names, warnings, trace.metadata:values "name" }
    )
  end)

  it("warns of a stray quote outside the array, and reads the rest", function()
    for _, form in ipairs {
      '{"name":"a"b","traceEvents":[%s],"after":2}',
      '{"traceEvents":[%s],"name":"a"b","after":2}',
    } do
      local names, warnings, trace = outcome(form:format(A))
      assert.same(
        { { "a" }, { broken_json = 1 }, { "after" } },
        { names, warnings, trace.metadata:values "name" }
      )
    end
  end)

  it("warns of an event with no time, and of a second document", function()
    assert.same(
      { timeless_events = 1 },
      (select(2, outcome(in_object '{"ph":"X","name":"b","dur":1}')))
    )
    assert.same({ broken_json = 1 }, (select(2, outcome(in_object(A):rep(2)))))
  end)

  it("keeps every whole event of a file that is cut anywhere, and warns", function()
    local text = in_object(X("b", 2, 1, ',"args":{"k":["v"]}'))
    for length = text:find ",\n" - 1, #text - 1 do
      local names, warnings = outcome(text:sub(1, length))
      local _, whole = text:sub(1, length):gsub('"dur":1}', "")
      whole = whole + (text:sub(1, length):find "%]}}" and 1 or 0)
      assert.same(
        { whole, 1 },
        { #names, (warnings.cut_line or 0) + (warnings.cut_json or 0) },
        length
      )
    end
  end)
end)

describe("other JSON", function()
  for text, cause in pairs {
    ['{"rocprofiler-sdk-tool": [{"metadata": {}}]}'] = "no array traceEvents, and its first members are rocprofiler%-sdk%-tool",
    ['[\n{"directory": "/b", "file": "a.c"}\n]'] = "none of its objects has the member ph",
    ['{"level":"info"}\n{"level":"warn"}\n'] = "none of its objects has the member ph",
  } do
    it("is refused: " .. text:sub(1, 20), function()
      local result = host.run("summary", host.file(text))
      assert.same({ 1, "" }, { result.status, result.out })
      assert.matches("is JSON, but not a trace: .*" .. cause, result.err)
    end)
  end

  it("that is cut before any event is called so", function()
    assert.matches(
      "cut short before any event",
      host.run("top", host.file '{"schemaVersion":1,"a":[{"b"').err
    )
  end)

  it("stays with a format of the user's that reads most of its lines", function()
    local format = [[local lutra = require "lutra"
      local line = lutra.rule '\\{"ph":"{phase}",{_:rest}'
      return lutra.format { summary = "Mine", detect = line, tables = {} }]]
    local command = "lutra -e 'print(trace.format)' " .. host.quote(host.sample "chrome/page.json")
    assert.equal("mine\n", host.with_files({ ["own/formats/mine.lua"] = format }, command).out)
  end)
end)
