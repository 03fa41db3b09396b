local host = require "spec.support.host"

local SCRIPT = [[
local lutra = require "lutra"
local rows = lutra.source_of(("7\n8\n"):rep(500)):match(lutra.rule "{n:int}")
for _ = 1, 3 do
  rows:where "n == 7"
end
print(#rows)
]]

describe("--profile", function()
  it("gives the calls and rows of each line, and leaves the output alone", function()
    local result = host.with_files({ ["mine.lua"] = SCRIPT }, "lutra --profile mine.lua")
    assert.same({ 0, "1000\n" }, { result.status, result.out })
    assert.matches(" 1 +1000 +[%d.]+ %a+ +source:match +mine.lua:2\n", result.err)
    assert.matches(" 3 +1500 +[%d.]+ %a+ +t:where +mine.lua:4\n", result.err)
  end)

  it("names the lines of the format and model that a command uses", function()
    local trace = host.sample "demo.ftrace"
    local result = host.run("threads", trace, "--profile")
    assert.equal(host.run("threads", trace).out, result.out)
    assert.matches("formats/ftrace/lines.lua:%d+", result.err)
    assert.matches("can use only one core", result.err)
  end)

  it("gives way to a command's own option of that name", function()
    local command = [[return require("lutra").command {
      summary = "Mine", input = false, own_output = true, options = { { "--profile" } },
      run = function(_, options) print(options.profile) end,
    }]]
    local result =
      host.with_files({ ["own/scripts/mine.lua"] = command }, "lutra mine --profile fast")
    assert.same({ 0, "fast\n", "" }, { result.status, result.out, result.err })
  end)
end)
