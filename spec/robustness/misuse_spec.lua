-- Misuse of the API raises. Under the sanitizers, these also show that it leaks nothing.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

describe("misuse", function()
  local rows = data.table({ "n:int", "name:text" }, { { 1, "a" }, { 2, "b" } })

  it("of any public function, with any arguments, never crashes, and says what is wrong", function()
    local folder = host.folder()
    local result = host.shell(
      ("lutra %s/spec/support/misuse.lua %s >/dev/null"):format(
        host.quote(host.root),
        host.quote(host.sample "ftrace/01_ffrt40.ftrace")
      ),
      folder
    )
    assert.equal(0, result.status, result.err:sub(-2000))
    assert.equal("", host.read(folder .. "/unexplained"))
    assert.is_true(tonumber(host.read(folder .. "/raised")) > 2000)
  end)

  it("of a row number raises", function()
    for _, row in ipairs { 0, -1, 3, math.maxinteger, 1.5 } do
      assert.matches("row", data.failure(rows.get, rows, "n", row))
    end
  end)

  it("of a closed file raises", function()
    local file = io.tmpfile()
    file:close()
    assert.matches("needs an open file", data.failure(rows.write, rows, file, "csv"))
  end)

  it("inside a callback raises, and leaves the table and the folder as they were", function()
    local function fail()
      error "mine"
    end
    local folder = host.folder()
    assert.matches("mine", data.failure(rows.map, rows, "name", "x", fail))
    assert.matches("mine", data.failure(lutra.save, folder .. "/out", fail))
    assert.same({ { "a", "b" }, {} }, { rows:values "name", host.list(folder) })
  end)
end)
