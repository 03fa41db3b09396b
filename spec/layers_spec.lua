-- The check of the layers finds each kind of breach.
local host = require "spec.support.host"

local CLEAN = {
  ["lua/lutra/init.lua"] = 'require "lutra.table"',
  ["scripts/a.lua"] = 'local rows = require("lutra").open("x").slices',
  ["include/lutra/column.h"] = '#include "lutra/source.h"',
  ["src/main.c"] = "",
  ["docs/a.md"] = "`lutra.analyses.x` is there.\n| `x.named(trace)` | Rows |",
  ["scripts/c.lua"] = 'local y = require "lutra.analyses.x"\nreturn y.named',
  ["lua/lutra/analyses/own/init.lua"] = 'require("lutra.analyses.own.part").hidden()',
}

local function check(added)
  local folder = host.folder()
  for _, files in ipairs { CLEAN, added } do
    for path, text in pairs(files) do
      host.write(folder .. "/" .. path, text)
    end
  end
  return host.run(host.root .. "/spec/checks/layers.lua", folder)
end

describe("the check of the layers", function()
  it("passes a tree that keeps to them", function()
    assert.same({ out = "", err = "", status = 0 }, check {})
  end)

  for said, files in pairs {
    ["table/ may not use lutra.trace"] = { ["lua/lutra/table/a.lua"] = 'require "lutra.trace"' },
    ["scripts/ may not use lutra.core"] = { ["scripts/b.lua"] = 'require("lutra.core").now()' },
    ["models/ may not use lutra.formats.x"] = {
      ["lua/lutra/models/a.lua"] = 'require "lutra.formats.x"',
    },
    ["models/ may not use lutra.formats.x.names"] = {
      ["lua/lutra/models/a.lua"] = 'lutra.editable("formats/x/names", {})',
    },
    ["layouts/ may not use scripts.top"] = { ["lua/lutra/layouts/a.lua"] = 'trace:run("top", {})' },
    ["the manual does not name lutra.analyses.z"] = {
      ["scripts/b.lua"] = 'local z = require "lutra.analyses.z"',
    },
    ["the manual does not name hidden of lutra.analyses.x"] = {
      ["scripts/b.lua"] = 'local y = require "lutra.analyses.x"\nreturn y.hidden()',
    },
    ["analyses/a.lua: the manual does not name lutra.analyses.ab"] = {
      ["lua/lutra/analyses/a.lua"] = 'local ab = require "lutra.analyses.ab"',
    },
    ["system.lua: the manual does not name hidden of lutra.models.y"] = {
      ["docs/b.md"] = "`lutra.models.y` is there.",
      ["lua/lutra/models/system.lua"] = 'local hidden = require("lutra.models.y").hidden',
    },
    ["loose.lua: it is in no layer"] = { ["lua/lutra/loose.lua"] = "" },
    ["_columns is private\n"] = { ["lua/lutra/formats/a.lua"] = "return rows._columns" },
    ["_scan is private"] = { ["scripts/b.lua"] = "return trace._scan" },
    ["_lines is private"] = { ["lua/lutra/formats/a.lua"] = "return trace._lines" },
    ["_names is private to table/"] = { ["lua/lutra/write/a.lua"] = "return rows._names" },
    ["it sets tally.used"] = { ["lua/lutra/formats/a.lua"] = "\n  tally.used, x = 1, 2" },
    ["asks for a format by name"] = { ["scripts/b.lua"] = 'input = { formats = { "ftrace" } }' },
    ["a circle: lutra.base.a lutra.base.b lutra.base.a"] = {
      ["lua/lutra/base/a.lua"] = 'require "lutra.base.b"',
      ["lua/lutra/base/b.lua"] = 'require "lutra.base.a"',
    },
    ["a circle: lutra.formats.a lutra.formats.b lutra.formats.a"] = {
      ["lua/lutra/formats/a/x.lua"] = 'require "lutra.formats.b.y"',
      ["lua/lutra/formats/b/x.lua"] = 'require "lutra.formats.a.y"',
    },
    ["core/table/ may not include write.h"] = {
      ["src/core/table/a.c"] = '#include "lutra/write.h"',
    },
    ["the core may not know Lua"] = { ["src/core/ops/a.c"] = "#include <lua.h>" },
  } do
    it("says: " .. said, function()
      local result = check(files)
      assert.matches(said, result.out, 1, true)
      assert.equal(1, result.status)
    end)
  end
end)
