local host = require "spec.support.host"
local manual = require "spec.support.manual"

describe("the manual", function()
  for _, page in ipairs(manual.pages()) do
    it(page .. " shows what its examples print", function()
      assert.equal(host.read(host.root .. "/" .. page), manual.rerun(page))
    end)
  end

  it("names every public function, so that help() finds it", function()
    local api, reference = require "lutra.base.api", require "lutra.cli.repl.manual"
    local missing, count = {}, 0
    for _, title in pairs(api.titles) do
      missing[#missing + 1], count = #reference.entries(title) == 0 and title or nil, count + 1
    end
    assert.same({}, missing)
    assert.is_true(count > 70)
    assert.same({}, reference.entries "t:undocumented")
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
