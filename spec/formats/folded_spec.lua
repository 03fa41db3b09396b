-- Folded stacks. The values are those of the cases' and the corpus's notes, or follow from each text.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local stacks = require "spec.support.stacks"

local function open(text, name)
  return lutra.open(host.file(text, name))
end

describe("folded stacks", function()
  it("add up, with fractions, and without a line that has no count", function()
    local trace = lutra.open(host.sample "stacks/02_folded.txt")
    assert.same({ 7, 1 }, { trace:lines().used, trace:lines().rejected })
    assert.equal(84.5, trace.samples:value "sum(count)")
    assert.same({ unreadable = 1 }, data.problems(trace))
    stacks.expect(
      trace,
      { scan = 45, ["step 2"] = 4, sys_write = 8, main = 2.5 },
      { parse = 45, main = 84.5 }
    )
    assert.same({ { "sys_write", "kernel" } }, data.rows(trace.stacks:where "kind", "name", "kind"))
  end)

  it("of the program phases have the values of its recording", function()
    local trace = lutra.open(host.sample "stacks/phases.folded")
    assert.same({ 21, 582 }, { #trace.samples, trace.samples:value "sum(count)" })
    assert.equal("integer", math.type(trace.samples:get "count"))
    assert.equal(7675, stacks.frames(trace))
    stacks.expect(trace, {
      checksum = 177,
      ["json::scan_token()"] = 124,
      read_block = 80,
      ["gfx::Canvas<float>::fill(float)"] = 62,
      child_work = 42,
      ["descend(int)"] = 39,
      ["gfx::blur(int)"] = 36,
      ["gfx::blur(double)"] = 20,
    }, {
      main = 425,
      checksum = 177,
      ["json::parse()"] = 144,
      ["json::parse_value(int)"] = 124,
      load = 121,
      read_block = 121,
      ["gfx::draw()"] = 118,
      ["worker(void*)"] = 116,
    })
    assert.same({}, data.problems(trace))
  end)

  it("keep the semicolon of a Rust array, and other profilers' odd names", function()
    for _, names in ipairs {
      { "main", "drop_in_place<[u8; 2]>", "free" },
      { "swapper/0", "-", "cpu_idle" },
      { "<module> (a.py:1)", "operator=(T&&)", "f (a.py:5)" },
      { "main", ("T<x, y>"):rep(30000), "leaf" },
    } do
      local trace = open(table.concat(names, ";") .. " 3\n")
      assert.same(names, trace.stacks:values "name")
      assert.same({}, data.problems(trace))
    end
  end)

  it("leave out a negative count", function()
    local trace = open "a;b 3\na;c -2\na;d 1\n"
    assert.equal(4, trace.samples:value "sum(count)")
    assert.same({ bad_count = 1 }, data.problems(trace))
  end)

  it("with no callers are told by the file's name", function()
    assert.equal("folded", open("main 3\nwork 4\n", "cpu.folded").format)
  end)

  it("with two counts on each line are refused", function()
    local result = host.run("functions", host.file(("main;draw 3 4\n"):rep(5)))
    assert.same({ 1, "" }, { result.status, result.out })
    assert.matches("two counts on each line", result.err)
  end)

  for title, text in pairs {
    ["counts of words"] = "apples 3\npears 4\n",
    ["a log"] = "GET /index.html 200\nGET /a;jsessionid=1 404\nGET /b 200\nGET /c 200\n",
    ["a log with dates"] = "2025-03-01 12:00:00;INFO;took 5\n2025-03-01 12:00:01;INFO;took 7\n",
    ["a log of sentences"] = "retrying; attempt 1\nretrying; attempt 2\n",
    ["a log of pairs"] = "user=bob;action=login 200\nuser=al;action=logout 200\n",
    ["a table"] = "bolt;12;shelf 3\nnut;40;shelf 4\n",
    ["a log with seconds"] = "[12.345678] usb;port 1\n[12.445678] usb;port 2\n",
  } do
    it("are not found in " .. title, function()
      assert.matches("is in no format", host.run("summary", host.file(text)).err)
    end)
  end
end)
