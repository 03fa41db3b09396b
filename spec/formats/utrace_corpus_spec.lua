-- Real drivers' logs on a simulated clock, which are not part of the project. The values come from
-- an independent reader.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local corpus = host.shared "utrace/corpus"
if not corpus then
  pending "the u_trace corpus is absent"
  return
end

local facts = host.read(corpus .. "/SOURCES.md")

local function open(name)
  return lutra.open(corpus .. "/" .. name)
end

local function sums(rows, condition, key, ...)
  rows = rows:where(condition, { key = key })
  local values = { #rows }
  for _, name in ipairs { ... } do
    values[#values + 1] = rows:value(("sum(%s)"):format(name))
  end
  return table.concat(values, ", ")
end

describe("the u_trace corpus", function()
  for name, row in facts:gmatch "\n| `([^`]*)` | (%d[^\n]*) |" do
    it("gives the recorded totals for " .. name, function()
      local trace = open(name)
      local work = trace.slices:where "work == 1"
      local found = {
        #trace.events,
        #trace.slices,
        trace.marks:value "count(kind == 'untimed')",
        trace.marks:value "count(kind == 'unfinished')",
        #trace.frames,
        #work,
        work:value "sum(dur)",
        work:value "sum(own)",
      }
      assert.equal(row:gsub(" %+ cut line", ""), table.concat(found, " | "))
      assert.equal(
        name:find "killed" ~= nil or name:find "odd" ~= nil,
        next(data.problems(trace)) ~= nil
      )
    end)
  end

  for name, kinds, shaders, rest in
    facts:gmatch "\n`([^`]*)`\n%- kinds[^:]*:([^\n]*)\n[^:]*:([^\n]*)(.-most own[^\n]*)"
  do
    it("gives the recorded kinds, shaders and labels for " .. name, function()
      local trace = open(name)
      for kind, values in kinds:gmatch " ([%w_]+) ([^;]+)" do
        assert.equal(values, sums(trace.slices, "category == $key", kind, "dur"))
      end
      for shader, values in shaders:gmatch " (%w+) ([^;]+)" do
        assert.equal(values, sums(trace.work, "starts(shader, $key)", shader, "dur", "own"))
      end
      for label, values in rest:gmatch "`([^`]+)` (%d+, %d+)" do
        assert.equal(values, sums(trace.slices, "name == $key", label, "dur"))
      end
      local worst = trace.frames:sort("-busy"):record()
      assert.equal(rest:match "printed%): (.*)", worst.frame .. ", " .. worst.busy)
    end)
  end

  it("gives the same table from all three forms", function()
    local function measured(form)
      return (
        host.run("intel-measure", "-v", corpus .. "/anv26_same." .. form).out:gsub("handle=%d+", "")
      )
    end
    assert.matches("draw_indexed", measured "csv")
    assert.equal(measured "csv", measured "txt")
    assert.equal(measured "csv", measured "json")
  end)

  it("gives the Python script's bytes where that is right", function()
    local script = host.quote(host.shared "utrace/reference/intel_measure.py")
    local path = corpus .. "/anv26_vkcube.csv"
    assert.equal(
      host.shell(("python3 -B %s -v %s"):format(script, host.quote(path))).out,
      host.run("intel-measure", "-v", path).out
    )
  end)
end)
