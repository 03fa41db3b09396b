local flame = require "lutra.analyses.flame"
local host = require "spec.support.host"
local lutra = require "lutra"
local samples = require "spec.support.samples"

local function opened(path, options)
  local trace = lutra.open(path, options)
  assert.equal(0, #trace.problems:where "severity ~= 'info'")
  return trace
end

local function folded(text)
  return host.file(text, "stacks.folded")
end

-- Chrome's JSON, of slices that each have a name, a start and a length in microseconds, and perhaps a thread.
local function chrome(slices)
  local events = {}
  for index, slice in ipairs(slices) do
    events[index] = ('{"ph":"X","pid":1,"name":"%s","ts":%d,"dur":%d,"tid":%d}'):format(
      slice[1],
      slice[2],
      slice[3],
      slice[4] or 1
    )
  end
  return host.file("[" .. table.concat(events, ",") .. "]")
end

-- The text of perf script, of samples that each have a period, a stack from its leaf, and perhaps an event.
local function script(rows)
  local lines = {}
  for index, row in ipairs(rows) do
    table.insert(
      lines,
      ("app 7 [000] 1.%06d: %d %s:"):format(index, row[1], row.event or "cpu-clock")
    )
    for name in row[2]:gmatch "%S+" do
      table.insert(lines, ("\t          401000 %s+0x10 (/bin/app)"):format(name))
    end
    table.insert(lines, "")
  end
  return host.file(table.concat(lines, "\n") .. "\n")
end

-- The value of an expression for each frame, by its path.
local function by_path(frames, value)
  local paths, values = {}, {}
  for row, parent, name, found in frames:select("parent", "name", "value = " .. value):rows() do
    paths[row] = (parent or 1) > 1 and paths[parent] .. "/" .. name or name
    values[paths[row]] = found
  end
  return values
end

local function assert_adds_up(frames)
  local children = frames:group("id = parent", "below = sum(total)")
  local rows = frames:with("id = row()"):join(children, "id")
  assert.equal(0, #rows:where "total ~= self + (below or 0)")
end

local function notes_of(rows)
  return table.concat(rows:notes(), "\n")
end

local function drawn(name, ...)
  local path = host.folder() .. "/" .. name
  local result = host.run("flame", "-o", path, ...)
  assert.equal(0, result.status, result.err)
  return host.read(path)
end

describe("a flame graph of slices", function()
  local RUN = {
    { "frame 1", 0, 100 },
    { "layout", 10, 30 },
    { "draw", 50, 40 },
    { "layout", 60, 5 },
    { "frame 2", 200, 50 },
    { "draw", 200, 50 },
    { "load 7", 0, 20, 2 },
  }
  local function totals(options, slices)
    local frames = flame.frames(opened(chrome(slices or RUN)), options)
    assert_adds_up(frames)
    return by_path(frames, "number(total) // 1000"), frames
  end

  it("adds up equal paths, and merges only names that have relatives", function()
    local found, frames = totals {}
    assert.same({
      all = 170,
      ["frame #"] = 150,
      ["frame #/layout"] = 30,
      ["frame #/draw"] = 90,
      ["frame #/draw/layout"] = 5,
      ["load 7"] = 20,
    }, found)
    assert.equal(2, by_path(frames, "count")["frame #/draw"])
    assert.equal(50, totals({ keep_ids = true })["frame 2/draw"])
  end)

  it("takes a window, a thread, a slice and a condition", function()
    assert.same(
      { all = 7, ["frame 1"] = 7, ["frame 1/draw"] = 7, ["frame 1/draw/layout"] = 2 },
      (totals { from = "+55us", to = "+62us" })
    )
    assert.same({ all = 20, ["load 7"] = 20 }, (totals { thread = "2" }))
    assert.equal(35, totals({ where = "name ~= 'draw'" })["frame #/layout"])
    assert.same({ all = 90, draw = 90, ["draw/layout"] = 5 }, (totals { slice = "draw" }))
  end)

  it("widens a slice whose children overlap, and says so", function()
    local found, frames = totals({}, { { "job", 0, 100 }, { "a", 0, 80 }, { "b", 30, 70 } })
    assert.same({ all = 150, job = 150, ["job/a"] = 80, ["job/b"] = 70 }, found)
    assert.matches("children overlap each other: 1%.", notes_of(frames))
  end)

  it("does not nest async slices that lie within one another by chance", function()
    local frames = flame.frames(opened(samples.overlapping(50, 200)))
    assert.same({ "all", "fetch" }, frames:values "name")
  end)

  it("leaves out the slices that repeat others", function()
    local frames = flame.frames(opened(host.sample "chrome/rank0.json"))
    assert.equal(16, frames:get "count")
    assert.matches("repeat the time of others are left out: 1%.", notes_of(frames))
  end)

  it("merges ids that differ between two runs", function()
    local frames =
      flame.difference(opened(chrome { { "step 1", 0, 5 } }), opened(chrome { { "step 2", 0, 8 } }))
    assert.same({ all = 3000, ["step #"] = 3000 }, by_path(frames, "after - before"))
  end)

  for _, name in ipairs(samples.TIMED) do
    it("is drawn of " .. name, function()
      assert.matches('%[1,0,%d+,"warm%d"', drawn("a.html", host.sample(name)))
    end)
  end

  it("is empty where nothing is chosen", function()
    for _, input in ipairs { chrome(RUN), folded "a;b 1\n" } do
      assert.matches('>%[%[0,0,0,"group","all"', drawn("a.html", input, "--where", "false"))
      assert.matches("<title>all\n", drawn("a.svg", input, input, "--where", "false"))
    end
  end)
end)

describe("a flame graph of stacks", function()
  it("gives each path its samples", function()
    local frames = flame.frames(opened(folded "a;b;a 3\na;c 4\na 1\nd 2\na;c 5\n"))
    assert.same(
      { all = 15, a = 13, ["a/b"] = 3, ["a/b/a"] = 3, ["a/c"] = 9, d = 2 },
      by_path(frames, "total")
    )
    assert_adds_up(frames)
  end)

  it("puts a cut stack under a frame that says so", function()
    local frames = flame.frames(opened(script { { 10, ("f "):rep(127) }, { 30, "f" }, { 5, "" } }))
    local totals = by_path(frames, "total")
    assert.same({ 45, 30, 10, 10, 5 }, {
      totals.all,
      totals.f,
      totals["[cut stacks]"],
      totals["[cut stacks]/f/f"],
      totals["[no stack]"],
    })
    assert.is_nil(totals["f/f"])
    assert_adds_up(frames)
  end)

  it("places the frames of an SVG by their names and widths", function()
    local places = {}
    local svg = drawn("a.svg", folded "m;z 1\nm;b;c 2\nm 1\n")
    for x, y, width, name in svg:gmatch '<svg x="(.-)" y="(.-)" width="(.-)".-<title>(.-)\n' do
      places[name] = { tonumber(x), tonumber(y) // 17, tonumber(width) }
    end
    assert.same({
      all = { 0, 0, 1200 },
      m = { 0, 1, 1200 },
      b = { 0, 2, 600 },
      c = { 0, 3, 600 },
      z = { 600, 2, 300 },
    }, places)
  end)

  it("has the trace's warnings", function()
    assert.matches(
      "Warning on stacks.folded: ",
      drawn("a.html", folded "a;b 1\na;b 1\na;c 2\nno number\n")
    )
  end)
end)

describe("the difference of two traces", function()
  it("keeps room for what vanished", function()
    local frames = flame.difference(
      opened(folded "m;old;x 4\nm;both 2\nm 3\n"),
      opened(folded "m;both 7\nm;new 1\nm 1\n")
    )
    assert.same({
      all = "9 9 15",
      m = "9 9 15",
      ["m/old"] = "4 0 4",
      ["m/old/x"] = "4 0 4",
      ["m/both"] = "2 7 7",
      ["m/new"] = "0 1 1",
    }, by_path(frames, "before .. ' ' .. after .. ' ' .. total"))
    assert_adds_up(frames)
  end)

  it("compares weights, and not counts", function()
    local fast, slow = script { { 250, "f" }, { 250, "f" } }, script { { 500, "f" } }
    local frame = flame.difference(opened(fast), opened(slow)):record(2)
    assert.same(
      { 500, 500, 2, 1 },
      { frame.before, frame.after, frame.count_before, frame.count_after }
    )
    assert.matches('"same","f"', drawn("a.html", fast, slow))
  end)

  it("colours by the change, unless chance explains it", function()
    local page = drawn(
      "a.html",
      folded "m;a 1000\nm;b 1000\nm;c 10\nm;few 10\n",
      folded "m;a 1300\nm;b 400\nm;d 1\nm;few 20\n"
    )
    for name, colour in pairs { a = "up2", b = "down3", c = "gone", d = "new", few = "same" } do
      assert.matches(('"%s","%s"'):format(colour, name), page)
    end
  end)

  it("refuses traces that measure different things", function()
    local time = script { { 5, "f" } }
    for _, other in ipairs {
      script { { 5, "f", event = "cycles" } },
      folded "a;f 1\n",
      chrome { { "f", 0, 1 } },
    } do
      local result = host.run("flame", time, other, "-o", "-")
      assert.same({ 1, "" }, { result.status, result.out })
      assert.matches("cannot be compared", result.err)
    end
  end)
end)

describe("a real recording", function()
  local FOLDER = host.sample "stacks"
  local function recording(name)
    return lutra.open(FOLDER .. "/" .. name, { symfs = FOLDER })
  end

  -- The counts are those of perf script.
  it("shows what grew between two runs #warns", function()
    local frames = flame.difference(recording "phases.data", recording "phases_slow_z.data")
    local blur = frames:where("name == 'gfx::blur(int)' and name[parent] == 'gfx::draw()'"):record()
    assert.same(
      { 36, 119, 41500000 },
      { blur.count_before, blur.count_after, blur.after - blur.before }
    )
    assert.equal(39, by_path(frames, "count_before")["[cut stacks]"])
    assert_adds_up(frames)
  end)

  it("reads back from folded stacks as the same functions #warns", function()
    local path = host.folder() .. "/out.folded"
    assert.equal(
      0,
      host.run("export", FOLDER .. "/phases.data", "--symfs", FOLDER, "-o", path).status
    )
    local function functions_of(trace)
      return trace
        :run("functions", { top = 0 })
        :select("name", "self_samples", "total_samples")
        :sort("name")
        :records()
    end
    assert.same(functions_of(recording "phases.data"), functions_of(opened(path)))
  end)
end)

describe("a large flame graph", function()
  it("merges the narrowest frames under their parents", function()
    local frames =
      flame.widest(flame.frames(opened(folded "m;a;x 50\nm;a;y 2\nm;b;z 3\nm;c 1\nm 4\n")), 4)
    assert.same({
      all = 60,
      m = 60,
      ["m/a"] = 52,
      ["m/a/x"] = 50,
      ["m/a/[narrow frames]"] = 2,
      ["m/[narrow frames]"] = 4,
    }, by_path(frames, "total"))
    assert.matches("merged into %[narrow frames%]: 4 of 8%.", notes_of(frames))
    assert_adds_up(frames)
  end)

  local function lines(count, name)
    local all = {}
    for index = 1, count do
      all[index] = ("m;%s%d;leaf %d\n"):format(name, index, index)
    end
    return table.concat(all)
  end
  for title, text in pairs {
    many = lines(30000, "function"),
    long = lines(1500, ("<"):rep(900)),
    deep = ("f;"):rep(20000) .. "f 1\n",
  } do
    it("stays under 5 MB with frames that are " .. title, function()
      for _, name in ipairs { "a.html", "a.svg" } do
        local output = drawn(name, folded(text), "--input-format", "folded")
        assert.is_true(#output < 5000000)
        assert.is_truthy(output:find "too narrow to see")
      end
    end)
  end
end)

describe("hostile names in a flame graph", function()
  local lines = {}
  for index, name in ipairs(samples.HOSTILE_FRAMES) do
    lines[index] = "main;" .. name[1] .. " 1\n"
  end

  for _, name in ipairs { "a.html", "a.svg" } do
    it("add no markup to " .. name, function()
      local function tags(text)
        return (text:gsub("[^<]", ""))
      end
      local plain = {}
      for index = 1, #lines do
        plain[index] = ("main;f%d 1\n"):format(index)
      end
      local output = drawn(name, folded(table.concat(lines)))
      assert.equal(tags(drawn(name, folded(table.concat(plain)))), tags(output))
      assert.is_truthy(utf8.len(output))
      assert.is_nil(output:find "[\0-\9\11-\31]" or output:find "\u{ffff}")
    end)
  end
end)

describe("export --as folded", function()
  local function exported(...)
    local result = host.run("export", "--as", "folded", "-o", "-", ...)
    assert.equal(0, result.status, result.err)
    return result.out, result.err
  end

  it("writes the self times of slices, with no ; or line break in a name", function()
    local out, err =
      exported(chrome { { "a;b", 0, 10 }, { " c\\nd 1", 2, 3 }, { " c\\nd 2", 6, 1 } })
    assert.equal("a:b 6000\na:b;c d 1 3000\na:b;c d 2 1000\n", out)
    assert.matches("nanoseconds", err)
  end)

  it("counts samples of one weight, and otherwise weighs them", function()
    assert.equal("m;f 2\n", (exported(script { { 9, "f m" }, { 9, "f m" } })))
    assert.equal("m;f 9\nm;g 4\n", (exported(script { { 9, "f m" }, { 4, "g m" } })))
  end)

  it("writes a cut stack as it was recorded", function()
    assert.equal(("f;"):rep(126) .. "f 1\n", (exported(script { { 9, ("f "):rep(127) } })))
  end)

  it("gives back the stacks that it read, by the output's name", function()
    local text, path = "m;j_[j] 2.5\nm;sys_[k];step 2 4\n", host.folder() .. "/out.folded"
    assert.equal(0, host.run("export", folded(text), "-o", path).status)
    assert.equal(text, host.read(path))
  end)

  it("alone takes the options for stacks", function()
    assert.equal(2, host.run("export", host.sample "demo.ftrace", "--off-cpu", "-o", "-").status)
  end)
end)
