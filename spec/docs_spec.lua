local host = require "spec.support.host"
local manual = require "spec.support.manual"

describe("the manual", function()
  for _, page in ipairs(manual.pages()) do
    it(page .. " shows what its examples print", function()
      assert.equal(host.read(host.root .. "/" .. page), manual.rerun(page))
    end)
  end

  it("starts with a command that works", function()
    local arguments = host.read(host.root .. "/README.md"):match "\nscripts/dev run ([^\n]*)"
    local result = host.shell("lutra " .. arguments, host.root)
    assert.same({ 0, "" }, { result.status, result.err })
    assert.matches("Busiest threads", result.out)
  end)
end)
