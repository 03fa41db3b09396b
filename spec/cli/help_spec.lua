-- What the prompt explains, shows and completes.
local complete = require "lutra.cli.repl.complete"
local glossary = require "lutra.cli.repl.glossary"
local host = require "spec.support.host"
local lutra = require "lutra"
local manual = require "lutra.cli.repl.manual"

local function typed(lines)
  local result = host.with_files(
    { lines = lines },
    "lutra repl <lines " .. host.quote(host.sample "demo.ftrace")
  )
  assert.equal("", result.err)
  return result.out
end

describe("help", function()
  it("has words for every table and column of the bundled formats", function()
    local missing, count = {}, 0
    for format, name, columns in
      host.read(host.root .. "/spec/public.txt"):gmatch "\ntable (%S+)%.(%S+): ([^\n]*)"
    do
      if not glossary.table(format, name) then
        table.insert(missing, format .. "." .. name)
      end
      for column in columns:gmatch "%S+" do
        if not glossary.column(format, name, column) then
          table.insert(missing, table.concat({ format, name, column }, "."))
        end
        count = count + 1
      end
    end
    assert.same({}, missing)
    assert.is_true(count > 500)
  end)

  it("explains a table by its name or itself, a trace, and a format", function()
    for _, entry in ipairs { 'help "states"', "help(trace.states)" } do
      assert.matches("spends in one state.*waker %(int%)%s+The thread that woke it", typed(entry))
    end
    assert.matches("wakeups%s+A row is a wake%-up", typed "help(trace)")
    assert.matches("What is read.*Tables.*formats/ftrace.md\n$", typed 'help "ftrace"')
    assert.matches("formats/ascend%-ranks.md\n$", typed 'help "ascend-db"')
    assert.matches("formats/pocl.md\n$", typed 'help "pocl-log"')
  end)

  it("tells tables of one name apart by their formats", function()
    assert.matches("round trip", glossary.table("lttng", "messages"))
    assert.matches("send of any mode", glossary.table("simgrid", "messages"))
    assert.matches("hitrace", glossary.column("ftrace", "slices", "level"))
    assert.is_nil(glossary.column("chrome", "slices", "level"))
    assert.matches("woke it", glossary.column("mine", "states", "waker"))
  end)

  it("gives a column's meaning in each table that has it", function()
    assert.matches(
      "waker, in states%s+The thread that woke.*in new_threads%s+The thread that creates",
      typed 'help "waker"'
    )
  end)

  it("quotes a function's entry with its example and output", function()
    assert.matches(
      't:get%(name, row%).*print%(calls:get%("name", 2%)%)\n +%-%-> draw\n',
      typed 'help "get"'
    )
    assert.matches("local calls = ", typed 'help "examples"')
  end)

  it("finds the functions of analyses and of expressions", function()
    assert.matches("^  threads.times%(trace, options%)\n", typed 'help "threads.times"')
    assert.matches("^  stem%(s%)\n", typed 'help "stem"')
    assert.matches("x in {1, 2}", typed 'help "in"')
  end)

  it("explains a module of the manual, and one of its functions", function()
    assert.matches("threads.times.*threads.added_up", typed 'help "lutra.analyses.threads"')
    assert.matches(
      "threads.times.*threads.added_up",
      typed 'help(require "lutra.analyses.threads", nil)'
    )
    local entry = typed 'help(require("lutra.analyses.latency").of)'
    assert.matches("^  latency.of%(trace, options%)\n", entry)
    assert.not_matches("sketch", entry)
  end)

  it("shows no Markdown link", function()
    for _, topic in ipairs(manual.topics()) do
      assert.not_matches("%]%([^)]*%.md", manual.topic(topic))
    end
  end)

  it("gives all that a name means", function()
    assert.matches("trace.threads, .*Usage: lutra threads.*threads.times", typed 'help "threads"')
  end)
end)

describe("the prompt", function()
  it("prints only the table of trace:run", function()
    assert.not_matches("function", typed 'trace:run "cpus"')
    assert.matches("%(6 rows%)\n$", typed 'trace:run "cpus"')
  end)

  it("lets a query see variables and the last result", function()
    local query = 'sql "select count(*) * $n + (select count(*) from few) as x from _"'
    local out = typed("n = 2\nfew = trace.sched:head(5)\nfew:head(3)\n" .. query)
    assert.matches("\n *x\n11\n%(1 row%)\n$", out)
  end)

  it("completes a command's options", function()
    local globals = { lutra = lutra }
    assert.same({ "longest" }, complete(globals, "top { by = { 'name' }, lo"))
    assert.same({ "load", "loadfile" }, complete(globals, "top { top = loa"))
  end)
end)
