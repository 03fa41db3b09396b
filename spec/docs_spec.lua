local host = require "spec.support.host"
local manual = require "spec.support.manual"

describe("the manual", function()
  for _, page in ipairs(manual.pages()) do
    it(page .. " shows what its examples print", function()
      assert.equal(host.read(host.root .. "/" .. page), manual.rerun(page))
    end)

    it(page .. " links only to files and headings that exist", function()
      assert.same({}, manual.broken_links(host.root .. "/" .. page))
    end)
  end

  it("is checked for links to a missing file or heading", function()
    local folder = host.folder()
    host.write(folder .. "/b.md", "# B\n## `t:head` and Chrome's JSON\n## B\n```\n# Code\n```\n")
    local page = host.write(
      folder .. "/a.md",
      "# A\n[1](b.md#thead-and-chromes-json) [2](b.md#b-1) [3](#a) [4](https://example.org) `x[1](y)`\n"
        .. "[5](c.md) [6](b.md#code) [`7`](#b)\n"
    )
    assert.same({ "c.md", "b.md#code", "#b" }, manual.broken_links(page))
  end)

  it("gives every public function a signature and an example with its output", function()
    local reference, titles = require "lutra.cli.repl.manual", {}
    for _, title in pairs(require("lutra.base.api").titles) do
      titles[title] = true
    end
    -- Some classes are published only when their modules are first used.
    for owner, names in
      host.read(host.root .. "/spec/public.txt"):gmatch "\nfunctions (%a+): ([^\n]*)"
    do
      for name in names:gmatch "%S+" do
        titles[(owner .. ":" .. name):gsub("^lutra:", "lutra.")] = true
      end
    end
    assert.is_true(titles["json:share"])
    for title in pairs(titles) do
      local entry = assert(reference.function_called(title), title .. " has no entry")
      local text = table.concat(entry.lines, "\n")
      assert.equal("`" .. title, reference.opening(entry):sub(1, #title + 1))
      assert(
        text:find "```output\n[^`]" or text:find "```console\n[^\n]*\n[^`]",
        title .. " prints nothing"
      )
      assert.not_matches("\nexample:%d+:", text)
    end
    assert.is_nil(reference.function_called "t:undocumented")
  end)

  it("names only members that the modules have", function()
    for module, members in pairs(require "spec.support.documented"(host.root)) do
      for name in pairs(members) do
        assert.is_not_nil(require(module)[name], module .. " has no " .. name)
      end
    end
  end)

  it("has example formats of at most 40 lines", function()
    local count = 0
    for code in
      host.read(host.root .. "/docs/extending/format.md"):gmatch "```lua\n(%-%- formats/.-)```"
    do
      count = count + 1
      assert.is_true(select(2, code:gsub("\n", "")) <= 40)
    end
    assert.equal(3, count)
  end)

  it("starts with a command that works", function()
    local arguments = host.read(host.root .. "/README.md"):match "\nscripts/dev run ([^\n]*)"
    local result = host.shell("lutra " .. arguments, host.root)
    assert.same({ 0, "" }, { result.status, result.err })
    assert.matches("Busiest threads", result.out)
  end)
end)
