local host = require "spec.support.host"
local terminal = require "spec.support.terminal"

local DEMO = host.quote(host.sample "demo.ftrace")
local CTRL_C, CTRL_U, UP = "\3", "\21", "\27[A"

local function session(steps, options)
  table.insert(steps, 1, "> ")
  steps[#steps + 1] = "> "
  local shown, status =
    terminal.run("lutra repl " .. (options and options.trace or DEMO), steps, options)
  assert.equal(0, status, shown)
  return shown
end

local function piped(lines, arguments)
  return host.shell(("lutra repl %s < %s"):format(arguments or DEMO, host.quote(host.file(lines))))
end

describe("the prompt, on a terminal,", function()
  it("greets with the tables and a line that works", function()
    local shown = session { { "\r" } }
    assert.matches(
      "trace is .*demo.ftrace %(ftrace%): binder, .* counters, coverage, events, .* wakeups\n",
      shown
    )
    assert.matches("Paint +9.681 ms", piped(shown:match "Try: ([^\n]*)").out)
  end)

  it("starts for lutra alone", function()
    local shown, status = terminal.run("lutra", { "> ", { "6 * 7\r" }, "42", "> " })
    assert.same({ 0, true }, { status, shown:find("lutra.open", 1, true) ~= nil })
  end)

  it("completes globals, tables, methods and columns", function()
    session {
      { '#tra\t.swi\t:whe\t "next_ti\t == 4101" * 1111\r' },
      "3333",
      "> ",
      { 'sql "select 7000 + 7 from wak\t join states using (tid) order by blocked_f\t"\r' },
      "7007",
      "> ",
      { "help(gpu_t\t)\r" },
      "Usage: lutra gpu-top",
      "> ",
      { "trace.s\t\t" },
      "sched",
      "slices",
      { CTRL_U .. "5 * 1111\r" },
      "5555",
    }
  end)

  it("takes a function over several lines, and text that is not ASCII", function()
    session {
      { "local function twice(x)\r" },
      ">> ",
      { "return x .. x\r" },
      ">> ",
      { "end\r" },
      "> ",
      { 'twice "né"\r' },
      "néné",
      "> ",
      { "#_\r" },
      "\n6",
    }
  end)

  it("remembers entries, from one sitting to the next", function()
    local options = { before = "export XDG_STATE_HOME=" .. host.quote(host.folder() .. "/new") }
    session({ { "1000 + 234\r" }, "1234", "> ", { UP .. "\r" }, "1234" }, options)
    session({ { UP .. " + 1\r" }, "1235" }, options)
  end)

  it("goes on after an error", function()
    session {
      { 'x = 5; trace.slices:where "durr > 1"\r' },
      "no column 'durr'; did you mean 'dur'?",
      "> ",
      { "x * 111\r" },
      "555",
    }
  end)

  it("cuts a table to the terminal", function()
    local shown = session(
      { { "trace.events\r" }, "(481 rows, the first 20 shown" },
      { columns = 60 }
    )
    local rows = 0
    for line in shown:gmatch "\n(7200[^\n]*)" do
      rows = rows + 1
      assert.is_true(utf8.len(line) <= 60, line)
    end
    assert.equal(20, rows)
    assert.matches("; also .*flags", shown)
  end)

  it("drops what is typed on Ctrl-C", function()
    session {
      { "if true then\r" },
      ">> ",
      { "oops" },
      "oops",
      0.2,
      { CTRL_C },
      "\n> ",
      { "11 * 11\r" },
      "121",
    }
  end)

  for name, loop in pairs {
    ["a Lua loop"] = "while true do end",
    ["a loop that catches errors"] = "while true do pcall(function() while true do end end) end",
    ["a coroutine"] = "coroutine.wrap(function() while true do end end)()",
    ["a query"] = 'sql "with n(i) as (select 1 union all select i + 1 from n) select max(i) from n"',
    ["a query that calls stem"] = 'sql "with n(i) as (select 1 union all select i + 1 from n) select max(stem(i)) from n"',
  } do
    it("stops " .. name .. " on Ctrl-C, and keeps the state", function()
      if host.binary:find "/tsan/" and loop:find "while true" then
        pending "ThreadSanitizer holds a signal back until the next call into libc"
      end
      session {
        { 'kept = 4321; print("go" .. "ing"); ' .. loop .. "\r" },
        "going",
        0.2,
        { CTRL_C },
        "interrupted",
        "> ",
        { "kept + #trace.tasks\r" },
        "4343",
      }
    end)
  end

  it("stops a long scan on Ctrl-C, and counts nothing twice when it is made again", function()
    local folder = host.folder()
    -- Each line of blanks and letters makes the slow rule go back until its budget is spent.
    -- The whole scan would take longer than the terminal waits.
    host.write(
      folder .. "/log",
      ("a b c d e f g h i j k l m n o p q r s t u v w x y z\n"):rep(2000000)
    )
    host.write(
      folder .. "/own/formats/slow.lua",
      [[local lutra = require "lutra"
      return lutra.format { summary = "", tables = { events = function(trace)
        trace:report { kind = "early", severity = "info", count = 3 }
        print("scanning")
        return trace.source:match(lutra.rule(QUICK and "{a:rest}" or "{a} {b} {c} {d} {e} {f} {g:int}"))
      end } }]]
    )
    session({
      { "trace.events\r" },
      "scanning",
      "reading events [",
      { CTRL_C },
      "interrupted",
      "> ",
      { "_G.QUICK = true\r" },
      "> ",
      { "#trace.events, trace:lines().used, trace.problems:get 'count'\r" },
      "2000000\t2000000\t3",
    }, { folder = folder, before = "export LUTRA_PATH=own", trace = "log --input-format slow" })
    os.remove(folder .. "/log")
  end)
end)

describe("the prompt, on a pipe,", function()
  it("prints values and no prompts", function()
    local result =
      piped "x = 2\nx + 1, 'a'\n{ 1, k = { 'v' } }\ntrace.sched:select 'cpu'\n:head(1)\n#_\n"
    assert.equal(0, result.status)
    assert.matches(
      '^3\ta\n{ 1, k = { "v" } }\ncpu\n.*%(109 rows, the first 20 shown%)\ncpu\n  1\n%(1 row%)\n1\n$',
      result.out
    )
  end)

  it("goes on after an error, and then exits 1", function()
    local result =
      piped "sumary()\ntrace.slices.where 'x'\ntrace.slices.dur\nselect * from slices\n7\nif x then"
    assert.same({ 1, "7\n" }, { result.status, result.out })
    assert.matches(
      "did you mean 'summary'.*with a colon.*t:values 'dur'.*looks like SQL.*'end' expected.*failed: 5",
      result.err
    )
  end)

  it("has every trace", function()
    local result =
      piped("#traces, traces[2].format", DEMO .. " " .. host.quote(host.sample "utrace/basic.csv"))
    assert.equal("2\tutrace\n", result.out)
  end)

  it("runs commands on the trace", function()
    assert.equal(host.shell("lutra summary " .. DEMO).out, piped("summary()").out)
    assert.equal("22\n", piped('sql "select count(*) as n from tasks":get "n"').out)
    assert.matches("is ftrace, but gpu%-top reads utrace", piped("gpu_top { by = 'label' }").err)
    assert.matches("no option 'qurey'; did you mean 'query'", piped("sql { qurey = 1 }").err)
  end)

  it("explains functions, tables, commands and topics", function()
    for asked, said in pairs {
      [""] = "Ctrl%-D.*Topics",
      ["trace.slices.where"] = "t:where%(condition, params%) returns the rows",
      ["lutra.rule"] = "describes a line of text",
      ["trace.sched"] = "109 rows.*time on a CPU.*dur %(duration%)",
      ["trace"] = "wakeups.*Methods.*narrow",
      ["trace.source"] = "source:find",
      ["'expressions'"] = "whole columns.*scale%(x, num, den%)",
      ["'join'"] = "is a left join",
      ["gpu_top"] = "Usage: lutra gpu%-top",
    } do
      assert.matches(said, piped(("help(%s)"):format(asked)).out)
    end
    assert.matches("did you mean 'expressions'", piped("help 'expresions'").err)
    assert.matches("no topic 'xyzzy'; help%(%) lists the topics\n", piped("help 'xyzzy'").err)
  end)

  it("reloads an edited format, and keeps the old one if that is broken", function()
    local format = 'return require("lutra").format { summary = "", detect = function() return true end,'
      .. ' tables = { events = function(t) return t.source:match(require("lutra").rule "{%s:int}") end } }'
    local entries = [[
      trace.events:has "a"
      os.rename("new.lua", "own/formats/n.lua")
      reload()
      trace.events:has "b"
      lutra.save("own/formats/n.lua", "?")
      reload()
      #trace.events]]
    local files = {
      ["own/formats/n.lua"] = format:format "a",
      ["new.lua"] = format:format "b",
      log = "1\n",
      entries = entries,
    }
    local result = host.with_files(files, "lutra repl log < entries")
    assert.equal("true\ntrue\nReloaded; traces open: 1.\ntrue\n1\n", result.out)
    assert.matches("own/formats/n.lua:1:", result.err)
  end)
end)

describe("lutra -e", function()
  it("prints a table whole, in any format", function()
    assert.equal(110, select(2, host.shell("lutra -e trace.sched " .. DEMO).out:gsub("\n", "")))
    assert.equal(
      '{"cpu":1}\n',
      host.shell("lutra -e 'trace.sched:head(1):select \"cpu\"' --format jsonl - < " .. DEMO).out
    )
  end)

  it("runs statements, with the libraries that are promised", function()
    local code =
      'print(require("re").match("ab", "{.}"), require("lpeg").P(1):match "x", require("cjson").encode { 1 })'
    assert.equal("a\t2\t[1]\n", host.run("-e", code).out)
  end)

  it("says when there is no trace", function()
    local result = host.run("-e", "trace.slices")
    assert.equal(1, result.status)
    assert.matches("no trace is open", result.err)
  end)
end)

describe("a first look at a table", function()
  local data = require "spec.support.data"

  it("describes each column", function()
    local rows = data.table(
      { "dur:duration", "name" },
      { { 3000, "b" }, { 1000, "a" }, { data.NULL, "a" } }
    )
    assert.same({
      { "dur", "int", "duration", 1, 2, "1.000 us", "1.000 us", "3.000 us" },
      { "name", "text", data.NULL, 0, 2, "a", "a", "b" },
    }, data.rows(rows:describe()))
  end)

  it("counts values in bins", function()
    local function bins(values, count)
      local rows = {}
      for index, value in ipairs(values) do
        rows[index] = { value }
      end
      return data.rows(data.table({ "x" }, rows):histogram("x", count), "from", "to", "count")
    end
    assert.same({
      { 0, 10, 1 },
      { 10, 20, 2 },
      { 20, 50, 0 },
      { 50, 100, 0 },
      { 100, 200, 0 },
      { 200, 500, 0 },
      { 500, 1000, 0 },
      { 1000, 2000, 1 },
    }, bins { 0, 10, 19, 1000, data.NULL })
    assert.same({ { -10, 0, 1 }, { 0, 10, 1 }, { 10, 20, 1 } }, bins({ -3, 9, 10 }, 2))
    assert.same({ { 7, 8, 2 } }, bins { 7, 7 })
    assert.same({ { 0, 0.5, 1 }, { 0.5, 1, 1 } }, bins({ 0.1, 0.7 }, 2))
    assert.same({}, bins {})
  end)
end)
