-- Findings and the gate say only what the captures bear out.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

-- A trace with these names and durations in turn, in milliseconds, one each 100 ms.
local function run(...)
  local given, events = { ... }, {}
  for index = 1, #given, 2 do
    local form = '{"ph":"X","pid":1,"tid":1,"name":"%s","ts":%d,"dur":%d}'
    table.insert(events, form:format(given[index], index * 50000, 1000 * given[index + 1]))
  end
  return host.file('{"traceEvents":[\n' .. table.concat(events, ",\n") .. "]}")
end

local function page(...)
  return (host.run("report", "-o", "-", ...).out:gsub("<[^>]*>", ""):gsub("&#34;", '"'))
end

describe("the gate", function()
  it("does not pass a run that is cut, though what is left looks faster", function()
    local before = run("draw", 10, "draw", 10, "draw", 10)
    local cut = host.file(host.read(run("draw", 15, "draw", 15, "draw", 15)):sub(1, 100))
    local result = host.run("diff", before, cut, "--fail-over", "10%")
    assert.equal(3, result.status)
    assert.matches("cut", result.err)
  end)

  it("refuses a file that is given twice, by any path", function()
    local first, second = run("draw", 10), run("draw", 13)
    local again = first:gsub("/trace$", "/./trace")
    local result =
      host.run("diff", "--before", first, again, "--after", second, "--fail-over", "10%")
    assert.equal(2, result.status)
    assert.matches("twice", result.err)
  end)

  it("takes other ids in names for no change, unless they are to be kept", function()
    local before = run("doFrame 191058", 10, "doFrame 191059", 12)
    local after = run("doFrame 294185", 10, "doFrame 294186", 12)
    assert.equal(0, host.run("diff", before, after, "--fail-over", "10%,1ms").status)
    assert.equal(3, host.run("diff", before, after, "--fail-over", "10%,1ms", "--keep-ids").status)
    local slower = run("doFrame 294185", 10, "doFrame 294186", 22)
    assert.equal(3, host.run("diff", before, slower, "--fail-over", "10%,1ms").status)
  end)
end)

describe("a finding", function()
  it("names the largest slowdown, though a speed-up is larger", function()
    local text = page(run("load", 50, "paint", 10), run("load", 20, "paint", 39))
    assert.matches('slowdown[^\n]*"paint"', text)
  end)

  it("judges a slice that the window cuts by its whole length", function()
    local text = page(run("load", 50, "paint", 10), "--from", "+10ms", "--to", "+15ms")
    assert.matches('"load"[^\n]*50%.000 ms', text)
  end)

  it("does not call a window outside the trace sound", function()
    assert.not_matches("No damage", page(run("load", 50), "--from", "+9s"))
  end)
end)

describe("in real captures,", function()
  local function check(title, name, body)
    local path = host.shared(name);
    (path and it or pending)(title, function()
      body(path)
    end)
  end

  -- The values come with the corpus, from other readers.
  check(
    "a task's own delay is no wait for a worker #warns",
    "ftrace/corpus/ohos5_ffrt.sys.zst",
    function(path)
      assert.matches(
        "waited longest for a worker[^\n]*5%.174 ms.%s+lutra why %S+ %-%-task 984:1376",
        host.run("summary", path).out
      )
      local answer = host.run("why", path, "--task", "1006:3946").out
      assert.matches("delayed 3%.001 s.*ready 1%.590 ms", answer)
    end
  )

  check(
    "an event has the same fields in binary as in text #warns",
    "ftrace/corpus/ohos5_ffrt.sys.zst",
    function(path)
      local options = { "clock_set_rate", where = "field_name == 'soc_temp'", top = 0 }
      assert.equal(41, #lutra.open(path):run("events", options))
    end
  )

  check(
    "a short frame is late if the frame timeline says so",
    "perfetto/corpus/android_startup.pftrace.zst",
    function(path)
      local text = host.run("summary", path).out
      assert.matches("Of 6 frames, the platform counts 1 as jank", text)
      assert.not_matches("took longer than", text)
      assert.not_matches("measureBlock[^\n]*\n    lutra", text)
      assert.equal("su", data.map(lutra.open(path).threads, "tid", "name")[7821])
    end
  )

  check(
    "no straggler is named among 2 of 128 ranks",
    "chrome/corpus/torch_rank0.json.zst",
    function(path)
      local result = host.run("devices", path, (path:gsub("rank0", "rank1")))
      assert.matches("No straggler is named: 126 of the job's 128 ranks are missing", result.out)
    end
  )
end)

describe("a family of names", function()
  it("does not hide a slowdown in one that most runs share", function()
    local before = run("layer 1", 50, "layer 2", 50, "layer 7", 4, "layer 20", 1)
    local after = run("layer 1", 50, "layer 2", 50, "layer 7", 10)
    assert.matches("layer 7", host.run("diff", before, after, "--fail-over", "10%,1ms").err)
  end)

  it("is one key where the runs' ids overlap in part", function()
    local before, after = run("f 1", 5, "f 2", 16, "f 3", 5), run("f 2", 5, "f 3", 16, "f 4", 5)
    assert.equal(0, host.run("diff", before, after, "--fail-over", "10%,1ms").status)
  end)

  it("is never made of bare addresses", function()
    local result = host.run(
      "diff",
      run("0x4035", 20, "0x4099", 1),
      run("0x4035", 21, "0x4077", 1),
      "--format",
      "csv"
    )
    assert.not_matches("#", result.out)
  end)
end)
