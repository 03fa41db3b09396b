-- Nothing runs unasked, no answer is stale, and what lutra advises can be pasted.
local ctf = require "spec.support.ctf"
local host = require "spec.support.host"
local lutra = require "lutra"

local function trace(name, dur)
  return ('[{"ph":"X","name":"%s","pid":1,"tid":1,"ts":0,"dur":%d}]'):format(name, dur)
end

describe("lutra test", function()
  it("runs no file of the working folder", function()
    local result = host.with_files({
      [".busted"] = 'io.open("ran", "w"):close() return {}',
      ["src/moonscript.lua"] = 'io.open("ran", "w"):close()',
    }, "lutra new test mine >/dev/null && lutra test >/dev/null && ls")
    assert.same({ 0, "src\n" }, { result.status, result.out })
  end)
end)

describe("a command that lutra prints", function()
  for _, name in ipairs { "a b$(touch ran)'.json", "-run.json", "caf\xe9\n.json" } do
    it("runs when it is pasted, for " .. lutra.show(name), function()
      local result = host.with_files(
        { [name] = trace("f", 9) },
        [[bash -c 'eval "$(lutra summary -- *.json | grep -a -m1 "^    lutra") --format csv"' && ! ls ran]]
      )
      assert.same({ 0, "f,9000" }, { result.status, result.out:match "\n(f,%d+)" })
    end)
  end

  it("quotes the file in a refusal's advice", function()
    local result = host.with_files({ ["a $(b).bz2"] = "BZh91AY&SY" }, "lutra summary *.bz2")
    assert.matches("bzip2 -dk 'a $(b).bz2'\n", result.err, 1, true)
  end)

  it("has the options that the finding depended on, and in a page no folder", function()
    local job = host.run("summary", host.sample "ascend/two_streams", "--mhz", "50").out
    assert.matches("\n    lutra top [^\n]* %-%-mhz 50", job)
    local page =
      host.run("report", host.file(trace("f", 5)), "--where", "dur == 5us", "-o", "-").out
    assert.matches(
      "<code>lutra top trace --longest --where &#39;dur == 5us&#39;</code>",
      page,
      1,
      true
    )
  end)
end)

describe("an input", function()
  it("that is written over is told at the prompt, but not one that only grows", function()
    local function after(change)
      local lines = ('trace.slices\nok = os.execute "%s"\ntrace.slices\n'):format(change)
      return host.with_files(
        { t = trace("load", 1), new = trace("save", 22), lines = lines },
        "lutra repl t <lines"
      ).err
    end
    assert.matches("t has changed", after "cat new >t")
    assert.same({ "", "" }, { after "echo >>t", after "mv new t" })
  end)

  it("is any script too, which no output replaces", function()
    local script =
      'return require("lutra").command { summary = "x", run = function(t) return t.slices end }'
    local result = host.with_files(
      { t = trace("f", 1), ["mine.lua"] = script },
      "lutra mine.lua t -o mine.lua; cat mine.lua"
    )
    assert.equal(script, result.out)
    assert.matches("it is an input", result.err)
  end)
end)

describe("a batch", function()
  it("sees a CTF chunk that is added at any depth", function()
    local deep = "traces/" .. ("d/"):rep(14)
    local result = host.with_files(
      {
        ["traces/a/metadata"] = ctf.NUMBERED,
        ["traces/a/c_0"] = ctf.numbered(1, 4),
        ["new/metadata"] = ctf.NUMBERED,
        ["new/c_0"] = ctf.numbered(11, 13),
      },
      ([[
      count() { lutra batch sql traces --query 'select count(*) from events' -o out >/dev/null; tail -1 out/result.csv; }
      count; mkdir -p %s; mv new %s; count
    ]]):format(deep, deep)
    )
    assert.equal("traces,4\ntraces,7\n", result.out)
  end)

  it("sees a change in a file that its command reads as it loads", function()
    local script = [[
      local least = tonumber(require("lutra").source("least"):bytes())
      return require("lutra").command { summary = "x", run = function(trace)
        return trace.slices:group({}, "n = count(dur > $least)", { least = least })
      end }
    ]]
    local result = host.with_files(
      { t = trace("f", 5), least = "1", ["count.lua"] = script },
      [[
      count() { lutra batch count.lua t -o out >/dev/null; tail -1 out/result.csv; }
      count; echo 9000 >least; count
    ]]
    )
    assert.equal("t,1\nt,0\n", result.out)
  end)

  it("keeps all rows unless --top is given", function()
    local demo = host.quote(host.sample "demo.ftrace")
    local result = host.shell(([[
      lutra batch top %s -o out >/dev/null; wc -l <out/result.csv
      lutra sql %s 'select count(distinct name) + 1 from slices' --format csv | tail -1
    ]]):format(demo, demo))
    local rows, names = result.out:match "(%d+)\n(%d+)"
    assert.is_true(rows == names and tonumber(rows) > 21)
  end)
end)

describe("an old copy of a bundled file", function()
  it("is named when its code fails, or when lutra no longer has that file", function()
    local result = host.with_files({
      ["own/scripts/top.lua"] = "return gone()",
      ["own/formats/lttng/linux.lua"] = "return { edited = true }",
      ["own/.copied/formats/lttng/linux.lua"] = "return {}",
    }, "lutra top t")
    assert.matches("own/formats/lttng/linux.lua is not used", result.err)
    assert.matches("own/scripts/top.lua may be a copy from an earlier lutra", result.err)
  end)

  it(
    "gets a warning even if it was copied by hand, unless a file of the user's names it",
    function()
      local files = {
        ["own/formats/ftrace/spellings.lua"] = "return {}",
        ["own/layouts/buckets.lua"] = "return {}",
      }
      local result = host.with_files(files, "lutra top t")
      assert.matches("own/formats/ftrace/spellings.lua is not used", result.err)
      assert.matches("own/layouts/buckets.lua is not used", result.err)
      files["own/scripts/mine.lua"] = 'require "lutra.layouts.buckets"'
      assert.is_nil(host.with_files(files, "lutra top t").err:find "buckets")
    end
  )

  it("gives way to lutra's newer file if it was never edited", function()
    local files = {}
    for _, path in ipairs {
      "scripts/top.lua",
      "formats/ftrace/tables.lua",
      "formats/ftrace/gone.lua",
    } do
      files["own/" .. path], files["own/.copied/" .. path] = "return gone()", "return gone()"
    end
    assert.same(host.with_files({}, "lutra top t"), host.with_files(files, "lutra top t"))
    assert.matches(
      "top.lua is as it was copied, so lutra's newer file",
      host.with_files(files, "lutra copy --diff").out
    )
  end)
end)
