-- The options that every command which lists rows shares.
local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local DEMO = host.sample "demo.ftrace"

-- Each command's arguments, and a figure in its answer.
local LISTS = {
  { "top", "demo.ftrace", by = "count" },
  { "threads", "demo.ftrace", by = "runnable" },
  { "cpus", "demo.ftrace", by = "busy" },
  { "latency", "demo.ftrace", by = "count" },
  { "latency", "demo.ftrace", "--by", "process", by = "count" },
  { "events", "demo.ftrace", by = "count" },
  { "table", "demo.ftrace", "slices", by = "dur" },
  { "table", "demo.ftrace", "slices", "--by", "process", by = "total" },
  { "sql", "demo.ftrace", "select dur from sched", by = "dur" },
  { "diff", "demo.ftrace", DEMO, by = "before" },
  { "frames", "slow_frame.ftrace", "--each", by = "dur" },
  { "ffrt-tasks", "demo.ftrace", by = "wait_max" },
  { "devices", "chrome/rank0.json", "--by", "stream", by = "busy" },
  { "gaps", "chrome/rank0.json", by = "on_streams" },
  { "gpu-top", "utrace/indirect.csv", "--by", "kind", by = "total" },
  { "gpu-frames", "utrace/stall.csv", by = "total" },
  { "pocl-commands", "pocl/pocl_text.log", by = "total" },
  { "ascend-ops", "ascend/named_ops", "--by", "op", by = "total" },
  { "mpi-stats", "simgrid/exchange/list.txt", by = "flops" },
  { "mpi-waits", "paje/full.paje", by = "collective_wait" },
}

local function figures(case, ...)
  local words = { case[1], host.sample(case[2]), table.unpack(case, 3) }
  table.move({ "--format", "json", ... }, 1, select("#", ...) + 2, #words + 1, words)
  local result, found = host.run(table.unpack(words)), {}
  assert.equal(0, result.status, result.err)
  for _, row in ipairs(cjson.decode(result.out)) do
    found[#found + 1] = row[case.by] ~= cjson.null and row[case.by] or nil
  end
  return found, result.err
end

describe("--sort, --top and --where", function()
  for _, case in ipairs(LISTS) do
    it("work for " .. table.concat(case, " "), function()
      local rising, falling, large = figures(case, "--top", 0), {}, {}
      assert.is_true(#rising > 1)
      table.sort(rising)
      for index, value in ipairs(rising) do
        falling[#rising + 1 - index] = value
        large[#large + 1] = value > rising[1] and value or nil
      end
      assert.same(falling, (figures(case, "--top", 0, "--sort", case.by)))
      assert.same(falling, (figures(case, "--top", 0, "--sort", "-" .. case.by)))
      local least, said = figures(case, "--top", 1, "--sort", "+" .. case.by)
      assert.same({ rising[1] }, least)
      assert.matches("first 1 of", said)
      local condition = ("%s > %d"):format(case.by, rising[1])
      assert.same(
        large,
        (figures(case, "--top", 0, "--sort", "+" .. case.by, "--where", condition))
      )
    end)
  end

  it("are in the help of every command that lists a trace's rows", function()
    local commands = require "lutra.cli.command"
    for _, name in ipairs(commands.names()) do
      local command = commands.named(name)
      if not (command.own_output or commands.BUILT_IN[name] or name == "summary") then
        local help = host.run(name, "--help").out
        assert.is_truthy(
          help:find "%-%-where" and help:find "%-%-sort" and help:find "%-%-top",
          name
        )
      end
    end
  end)

  it("call a column that is nowhere wrong usage", function()
    for _, option in ipairs { "--where", "--sort" } do
      local result = host.run("threads", DEMO, option, "nothing")
      assert.equal(2, result.status)
      assert.matches(option .. ' "nothing": no column', result.err, 1, true)
    end
  end)

  it("put names and ids in rising order", function()
    assert.same({ 0, 1, 2 }, lutra.open(DEMO):run("cpus", { sort = "cpu", top = 3 }):values "cpu")
  end)

  it("warn of a fraction of a nanosecond", function()
    assert.matches("16.6 .* add its unit", host.run("top", DEMO, "--where", "dur > 16.6").err)
  end)
end)

describe("a window", function()
  local function slices(...)
    local result = host.run("table", DEMO, "slices", "--format", "csv", ...)
    assert.equal(0, result.status, result.err)
    return result.out
  end

  it("may be given by its length, or in the nanoseconds of CSV", function()
    local expected = slices("--from", "7200.002s", "--to", "7200.005s")
    assert.not_equal(slices(), expected)
    assert.equal(expected, slices("--from", "7200.002", "--for", "3ms"))
    assert.equal(expected, slices("--to", "7200.005", "--for", "3ms"))
    assert.equal(expected, slices("--from", "7200002000000", "--to", "7200005000000"))
    assert.equal(slices("--to", "+3ms"), slices("--for", "3ms"))
    local from_lua =
      lutra.open(DEMO):run("table", { "slices", from = 7200002000000, ["for"] = "3ms" })
    assert.equal(expected, from_lua:render "csv")
  end)

  it("may be given by its length to a method or an analysis", function()
    local expected = { from = 7200002000000, to = 7200005000000 }
    assert.same(expected, lutra.open(DEMO):window { from = "7200.002", ["for"] = "3ms" })
    assert.same(expected, lutra.open(DEMO):window { to = 7200005000000, ["for"] = 3000000 })
  end)

  it("is refused as a fraction of a nanosecond, which was meant as seconds", function()
    assert.error_matches(function()
      lutra.open(DEMO):window { from = 7200.002 }
    end, "a time must be whole nanoseconds")
    assert.same({ from = 7200000000000 }, lutra.open(DEMO):window { from = 7200e9 })
  end)

  it("is written in the format that the output's ending names", function()
    for _, format in ipairs { "csv", "json", "jsonl" } do
      local path = host.folder() .. "/slices." .. format
      host.run("top", DEMO, "-o", path)
      assert.equal(host.run("top", DEMO, "--format", format).out, host.read(path))
    end
  end)

  it("is refused with all three ends, or a length with no unit", function()
    assert.equal(2, host.run("top", DEMO, "--from", "+0", "--to", "+1", "--for", "1ms").status)
    assert.matches("%-%-for must be a time with its unit", host.run("top", DEMO, "--for", "3").err)
  end)

  it("is the same for export", function()
    local expected =
      host.run("export", DEMO, "--as", "chrome", "--from", "+1ms", "--to", "+3ms", "-o", "-").out
    assert.equal(
      expected,
      host.run("export", DEMO, "--as", "chrome", "--from", "+1ms", "--for", "2ms", "-o", "-").out
    )
  end)
end)

describe("the help", function()
  it("shows a format's options only for its own commands", function()
    assert.not_matches("mhz", host.run("top", "--help").out)
    assert.matches("mhz", host.run("ascend-ops", "--help").out)
    assert.equal(0, host.run("top", host.sample "ascend/named_ops", "--mhz", 50, "--strict").status)
  end)
end)

describe("SQL", function()
  it("gives units back, matches regular expressions, and reads a query from a file", function()
    local rows = data.table(
      { "name", "dur:duration" },
      { { "doFrame", 1000 }, { "done", 2001 }, { "undo", 9 } }
    )
    local mean = lutra.sql(
      "select duration(avg(dur)) as mean from t where name regexp '^do[A-Zn]'",
      { t = rows }
    )
    assert.same({ 1501, "duration" }, { mean:get "mean", mean:unit "mean" })
    assert.matches(
      "regular expression",
      data.failure(lutra.sql, "select name regexp '(' from t", { t = rows })
    )
    assert.equal(
      "n\n1\n",
      host.run("sql", DEMO, "--file", host.file "select\r\n1 as n;\r\n", "--format", "csv").out
    )
  end)
end)
