-- Text stays text: no name in a trace can act on a terminal, a spreadsheet, a page or a path.
local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local samples = require "spec.support.samples"

local NAMES = {
  [[a"b'c\d,e]],
  "../../up",
  "\27[2J\27]0;x\7",
  "=cmd()",
  "</script><b>",
  "$(touch x)`y`",
  "a\rb",
}

local function set_of(list, key)
  local set = {}
  for _, item in ipairs(list) do
    set[key and item[key] or item] = true
  end
  return set
end

describe("a hostile name", function()
  local trace = samples.named(NAMES)

  it("comes back whole from JSON and exact CSV", function()
    assert.same(
      set_of(NAMES),
      set_of(cjson.decode(host.run("top", trace, "--format", "json").out), "name")
    )
    local rows = data.parse_csv(host.run("top", trace, "--format", "csv", "--exact").out)
    assert.same(set_of(NAMES), set_of({ table.unpack(rows, 2) }, 1))
  end)

  it("is no formula in CSV", function()
    assert.matches("\n'=cmd%(%),", host.run("top", trace, "--format", "csv").out)
  end)

  it("comes back whole from an export", function()
    local events = cjson.decode(
      host.shell("lutra export " .. trace .. " -o out >/dev/null; cat out").out
    ).traceEvents
    local names = set_of(events, "name")
    for _, name in ipairs(NAMES) do
      assert.is_true(names[name], name)
    end
  end)

  it("is no markup in a report", function()
    local page = host.shell("lutra report " .. trace .. " -o out >/dev/null; cat out").out
    assert.matches("&#60;/script&#62;", page)
    assert.is_nil(page:find("</script><b>", 1, true))
  end)

  for _, command in ipairs {
    "summary @",
    "top @",
    "diff @ @",
    "table @ threads",
    "sql @ 'select * from slices'",
    "explain @",
  } do
    it("reaches no terminal through " .. command:match "%S+" .. ", nor does a file's", function()
      local name = "\27[2Jline\nbreak"
      local result = host.with_files(
        { [name] = host.read(trace) .. "\27[2J is no event\n" },
        "lutra " .. command:gsub("@", host.quote(name))
      )
      assert.equal(0, result.status, result.err)
      assert.is_nil((result.out .. result.err):find "[\27\7\r]", result.out .. result.err)
      assert.is_nil((result.out .. result.err):find "line\nbreak")
    end)
  end

  it("of a worker stays inside the output folder", function()
    local text =
      host.read(host.sample "ftrace/01_ffrt40.ftrace"):gsub("ffrtwk/CPU%-2%-0", "ffrtwk/../../x")
    local result = host.with_files(
      { t = text },
      "mkdir -p a/b; lutra ffrt t -o a/b/out >/dev/null; find . -type f ! -name t"
    )
    assert.matches("ffrtwk[^/\n]*x", result.out)
    assert.equal("", (result.out:gsub("%./a/b/out/[^/\n]*\n", "")))
  end)
end)
