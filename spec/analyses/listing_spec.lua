-- From an analysis's result to what a command shows: `listed`, notes, and the layouts.
local asking = require "spec.support.asking"
local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local function rows()
  return data
    .table(
      { "bucket:instant", "name:text", "total:duration" },
      { { 10, "a", 1 }, { 0, "b", 5 }, { 10, "c", 3 }, { 0, "d", 2 } }
    )
    :with_note { "First.", "Second." }
end

describe("t:listed", function()
  it("keeps all rows and notes if nothing is asked", function()
    assert.same({ "a", "b", "c", "d" }, rows():listed({}):values "name")
    assert.same({ "First.", "Second." }, rows():listed({}):notes())
  end)

  it("filters, then sorts, then cuts, and says so", function()
    for _, sort in ipairs { "total", { "total" } } do
      local listed = rows():listed { having = "total < 5", sort = sort, top = 2 }
      assert.same({ "c", "d" }, listed:values "name")
      assert.same(
        { "First.", "Second.", "These are the first 2 of 3 rows; --top 0 shows all." },
        listed:notes()
      )
    end
    assert.same({ "a", "d", "c", "b" }, rows():listed({ sort = "+total" }):values "name")
  end)

  it("takes the first of each bucket with `every`", function()
    local listed = rows():listed { every = 10, sort = "total", top = 1 }
    assert.same({ { 0, "b", 5 }, { 10, "c", 3 } }, data.rows(listed))
    assert.matches("first 1 rows of each bucket, 2 of 4", listed:notes()[3])
  end)
end)

describe("t:without_notes", function()
  it("removes all notes or some, from a copy", function()
    local noted = rows()
    assert.same({}, noted:without_notes():notes())
    assert.same({ "Second." }, noted:without_notes({ "First.", "Other." }):notes())
    assert.same({ "First.", "Second." }, noted:without_notes({}):notes())
    assert.same({ "First.", "Second." }, noted:notes())
    assert.same(data.rows(noted), data.rows(noted:without_notes()))
  end)
end)

describe("a layout, with no options,", function()
  local trace = lutra.open(asking.PATH)

  local function written(layout, ...)
    local file <close> = assert(io.tmpfile())
    layout(file, ...)
    file:seek "set"
    return file:read "a"
  end

  it("writes findings and facts", function()
    local findings = require "lutra.layouts.findings"
    assert.matches(
      "Of 5 frames, 1 took longer than 16.670 ms",
      written(findings.write, findings.of(trace))
    )
    local found = findings.of(trace, { from = 500060000000 })
    assert.matches("Of 2 frames", written(findings.write, found))
    local facts = require "lutra.layouts.facts"(trace)
    local text = written(
      require "lutra.layouts.summary",
      facts,
      { { "Rows", rows() }, { "None", rows():head(0) } }
    )
    assert.matches("duration +88.205 ms\n.*\nRows\n", text)
    assert.is_nil(text:find "None")
  end)

  it("writes a hot list, with `sort` as a string too", function()
    local top, list = require "lutra.layouts.top", require("lutra.analyses.hot").list(trace)
    assert.matches("readSettings +1 +23.900 ms", written(top, trace, list))
    assert.matches("readSettings +1 +23.900 ms", written(top, trace, list, { sort = "self" }))
  end)

  it("shortens the long names of kernels", function()
    local slices = lutra.open(host.sample "chrome/rank0.json").slices
    local shown =
      require "lutra.layouts.kernel-names"(slices:where "contains(name, 'gemm')", slices)
    assert.matches("gemm%.%.%.$", shown:get "name")
  end)

  it("writes why a slice was slow", function()
    local layout, why = require "lutra.layouts.why", require "lutra.analyses.why"
    for _, name in ipairs { "causes", "chain" } do
      local answer, subject = why[name](trace)
      assert.matches(
        "^Choreographer#doFrame 104 .-: 26.000 ms from",
        written(layout[name], trace, subject, answer)
      )
    end
  end)

  it("writes frames", function()
    local frames = require "lutra.analyses.frames"
    local judged = frames.judged(trace)
    local text = written(require "lutra.layouts.frames", trace, frames.by_process(judged), judged)
    assert.matches("took over 16.670 ms.*The longest frames", text)
  end)

  it("writes changes", function()
    local before, after = host.sample "chrome/rank0.json", host.sample "chrome/rank1.json"
    local changes, _, names = require("lutra.analyses.diff").runs(before, after)
    assert.matches("^Changed: 2, of", written(require "lutra.layouts.diff", changes, names))
  end)

  it("writes a report", function()
    assert.matches(
      "<title>slow_frame.ftrace</title>",
      written(require "lutra.layouts.report", nil, trace)
    )
  end)

  it("writes Chrome's JSON", function()
    local timeline = require("lutra.analyses.export").timeline(trace)
    local durations = {}
    for _, event in
      ipairs(cjson.decode(written(require("lutra.layouts.chrome").write, timeline)).traceEvents)
    do
      durations[event.name] = event.dur
    end
    assert.equal(23900, durations.readSettings)
  end)
end)
