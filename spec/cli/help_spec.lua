-- What the prompt explains, shows and completes.
local complete = require "lutra.cli.repl.complete"
local glossary = require "lutra.cli.repl.glossary"
local host = require "spec.support.host"
local lutra = require "lutra"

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
      missing[#missing + 1] = not glossary.table(format, name) and format .. "." .. name or nil
      for column in columns:gmatch "%S+" do
        missing[#missing + 1] = not glossary.column(name, column) and name .. "." .. column or nil
        count = count + 1
      end
    end
    assert.same({}, missing)
    assert.is_true(count > 500)
  end)

  it("explains a table by its name or itself, a trace, and a format", function()
    for _, entry in ipairs { 'help "states"', "help(trace.states)" } do
      assert.matches("time in a state.*waker %(int%)%s+The thread that woke it", typed(entry))
    end
    assert.matches("wakeups%s+A wake%-up", typed "help(trace)")
    assert.matches("The format ftrace reads.*task_spans", typed 'help "ftrace"')
  end)
end)

describe("the prompt", function()
  it("prints only the table of trace:run", function()
    assert.not_matches("function", typed 'trace:run "cpus"')
    assert.matches("%(6 rows%)\n$", typed 'trace:run "cpus"')
  end)

  it("lets a query see variables and the last result", function()
    local out =
      typed 'n = 2\nfew = trace.sched:head(5)\nfew:head(3)\nsql "select count(*) * $n + (select count(*) from few) as x from _"'
    assert.matches("\n *x\n11\n%(1 row%)\n$", out)
  end)

  it("completes a command's options", function()
    local globals = { lutra = lutra }
    assert.same({ "longest" }, complete(globals, "top { by = { 'name' }, lo"))
    assert.same({ "load", "loadfile" }, complete(globals, "top { top = loa"))
  end)
end)
