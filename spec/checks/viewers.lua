-- lutra's outputs in the programs that read them. `scripts/dev check viewers` installs those.
local dkjson = require "dkjson"
local host = require "spec.support.host"
local lutra = require "lutra"
local samples = require "spec.support.samples"

local function node(script, ...)
  local words = { "node", host.root .. "/spec/checks/" .. script, ... }
  for index, word in ipairs(words) do
    words[index] = host.quote(word)
  end
  local result = host.shell(table.concat(words, " "))
  assert.equal(0, result.status, result.out .. result.err)
  return result.out
end

local function written(command, ...)
  local path = host.folder() .. "/out.html"
  assert.equal(0, host.run(command, "-o", path, ...).status)
  return path
end

describe("Perfetto's trace processor", function()
  local QUERY = [[select json_object(
    'errors', (select ifnull(group_concat(name), '') from stats where value > 0 and severity <> 'info'),
    'count', count(*), 'total', ifnull(sum(dur), 0), 'flows', (select count(*) from flow),
    'counters', (select count(*) from counter)
  ) from slice where category not like 'lutra.%']]

  local function loaded(path)
    return dkjson.decode(node("perfetto.js", assert(os.getenv "PERFETTO"), path, QUERY))
  end

  local paths = { samples.overlapping(300, 200) }
  for index, name in ipairs(samples.TIMED) do
    paths[index + 1] = host.sample(name)
  end
  paths[#paths + 1] = host.shared "ftrace/corpus/ohos5_ffrt.ftrace.zst"
  for _, path in ipairs(paths) do
    it("finds lutra's slices in the export of " .. path .. " #warns", function()
      local trace = lutra.open(path)
      local runs = trace:has "task_spans" and trace.task_spans:where "state == 'running'"
      assert.same({
        errors = "",
        count = #trace.slices,
        -- It reads a length in microseconds as a float, multiplies that, and drops the fraction.
        total = trace.slices:value "sum(floor(number(dur) / 1000 * 1000))",
        flows = runs and #runs - #runs:group "task" or 0,
        counters = #trace.counters,
      }, loaded(written("export", path)))
    end)
  end

  it("has an error statistic for a wrong export", function()
    local wrong =
      host.file '{"traceEvents":[{"ph":"X","pid":1,"tid":1,"ts":0,"dur":1,"name":"a","bind_id":1}]}'
    assert.not_equal("", loaded(wrong).errors)
  end)
end)

local HOSTILE =
  { "<script>", "</script><script>alert(1)</script>", '"><img src=x onerror=alert(1)>' }
local LONG_NAME = ("a_name_of_many_words::"):rep(9)

-- Real traces, with what their findings and the rest of their pages must say.
local REAL = {
  {
    "ftrace/corpus/ohos5_ffrt.ftrace.zst",
    findings = {
      "ran the most was SaInit0 .* 148.872 ms",
      "longest wait for a CPU was 36.737 ms, by ksoftirqd/1",
    },
    text = {
      "unknown name",
      "CPU 3%s+673.612 ms",
      "not traced",
      "366 rows",
      "hdcd %(12240%)",
      "logarithmic",
    },
    cells = "GetBundleInfoV9",
  },
  {
    "ftrace/corpus/systrace_legacy.html.zst",
    findings = { "2 took longer" },
    text = { "Worst frames", "Jank.*getDisplayList" },
  },
  {
    "mobile/corpus/android7_cold_start.pftrace.zst",
    findings = { "cold start of .* took 269.946 ms" },
    text = { "Starts.*Jank.*in androidx.benchmark.integration.macrobenchmark.target%." }, -- wider than a phone
  },
  {
    "ascend/corpus/widedeep_job",
    findings = { "205.381 ms" },
    text = { "has no operator's name", "Work of the devices.*Adam%-op198.*Hot slices" },
  },
  {
    "pocl/corpus/remote.txt",
    findings = { 'kernel with the most time is "saxpy"' },
    text = { "saxpy%s[^\n]*kernel" },
  },
  {
    "simgrid/corpus/new-halo-16/trace.txt",
    findings = { "heaviest pair is rank 0 to rank 4" },
    text = { "13%s+14%s+15%s+the rank" },
  },
  {
    "chrome/corpus/torch_rank0.json.zst",
    findings = { "Device 0 was idle" },
    text = { "Devices", "Idle causes.*waiting for the host.*## backward ##" },
  },
  {
    "utrace/corpus/anv26_stall.csv",
    "utrace/corpus/anv26_stall_slow.csv",
    findings = { "^The largest change is in the shader .*%(%+6.771 ms%)", "24.9%%" },
    text = { "24.9%%" },
  },
}

local SAMPLES = {
  "chrome/rank0.json",
  "tracedat/07_instances_v6.dat",
  "hitrace/01_nameless_switches.sys",
  "perfetto/01_compact_sched.pftrace",
  table.unpack(samples.ALL),
}

-- The traces of each page, by its title. Those with `is_toured` are also walked through as a reader would.
local function report_inputs()
  local inputs = {
    hostile = { samples.named(HOSTILE), samples.named { "a", table.unpack(HOSTILE) } },
    frame = { host.sample "slow_frame.ftrace", is_toured = true },
    names = {
      samples.named { LONG_NAME, "load big", "big load", "load small", "b", "c", "d", "e", "f" },
      is_toured = true,
    },
  }
  for _, name in ipairs(SAMPLES) do
    inputs[name] = { host.sample(name) }
  end
  for _, case in ipairs(REAL) do
    if host.shared(case[1]) then
      inputs[case[1]] = { host.shared(case[1]), case[2] and host.shared(case[2]) }
    end
  end
  return inputs
end

local jobs = {}

-- A browser takes seconds to start, so it opens all the pages in one run. Both open the same files.
local function opened_in(browser, executable)
  for title, traces in pairs(report_inputs()) do
    if not jobs[title] then
      jobs[title] = { path = written("report", table.unpack(traces)), isToured = traces.is_toured }
    end
  end
  local out = node("browser.js", browser, executable, host.file(dkjson.encode(jobs)), host.folder())
  return dkjson.decode(out)
end

local function assert_usable(page)
  assert.same({ {}, {}, 1, 0 }, { page.errors, page.requests, page.scripts, page.sorting.unsorted })
  assert.is_true(page.sorting.columns > 0)
  assert.not_equal(page.looks[1].background, page.looks[2].background)
  assert.same({ {}, {} }, { page.looks[1].faint, page.looks[2].faint })
  assert.same({}, page.deadLinks)
  assert.matches("capture", page.findings)
  assert.equal(2, #page.widths)
  for _, seen in ipairs(page.widths) do
    assert.same(
      { 0, 0, 0, 0, 0 },
      { seen.overflow, seen.hiddenRankings, seen.unsignedScrolls, seen.unfiltered, seen.lostNames }
    )
    assert.is_true(seen.rankings > 0)
  end
  assert.is_true(page.widths[2].mostLines <= 2)
  local keyboard = page.keyboard
  if keyboard.expected then
    assert.same({ keyboard.expected, 0 }, { keyboard.shown, keyboard.none })
  end
  assert.is_truthy(keyboard.sorted)
  assert.not_equal(false, keyboard.opened)
end

for _, browser in ipairs { { "Chromium", "chrome", "CHROMIUM" }, { "Firefox", "firefox", "FIREFOX" } } do
  describe("the report in " .. browser[1], function()
    local pages
    lazy_setup(function()
      pages = opened_in(browser[2], assert(os.getenv(browser[3])))
    end)

    for _, name in ipairs { "frame", "names", table.unpack(SAMPLES) } do
      it("can be read, sorted and filtered for " .. name .. ", at 1280 and 390 px", function()
        assert_usable(pages[name])
      end)
    end

    it("shows markup in a name as text", function()
      assert_usable(pages.hostile)
      assert.is_true(pages.hostile.sorting.reordered > 0)
      local cells = "\n" .. table.concat(pages.hostile.cells, "\n") .. "\n"
      for _, name in ipairs(HOSTILE) do
        assert.matches("\n" .. name .. "\n", cells, 1, true)
      end
    end)

    it("leads from a finding to its moment, and downloads that window", function()
      local moment = pages.frame.tour.moment
      assert.same(
        { "#at-50100000-for-26000000-in-3100", true },
        { moment.address, moment.isInView }
      )
      assert.matches("PackageManager %(1230%)", moment.text)
      local frame = lutra.open(moment.file).slices:where "name == 'Choreographer#doFrame 104'"
      assert.same({ 26000000 }, frame:values "dur")
    end)

    it("gives a chart's values by touch and by keyboard, and an address for a time", function()
      local chart = pages.frame.tour.chart
      assert.matches("^(%+[%d.]+ ms), busy: .*From %1 to ", chart.first)
      assert.matches("^CPU %d, ", chart.below)
      assert.matches("^#use%-%d+$", chart.address)
      assert.matches(
        "PackageManager %(1230%) for %d.*lutra export slow_frame.ftrace .*%-%-from %+",
        chart.tapped
      )
      assert.equal(chart.tapped, chart.reopened)
    end)

    it("filters by every word, also after the reader comes back", function()
      local filter = pages.names.tour.filter
      table.sort(filter.typed)
      table.sort(filter.afterReturn)
      assert.same({ "big load", "load big" }, filter.typed)
      if browser[1] == "Firefox" and filter.keptText == "" then -- it may empty the box
        assert.equal(9, #filter.afterReturn)
      else
        assert.same({ "big  LOAD", filter.typed }, { filter.keptText, filter.afterReturn })
      end
    end)

    it("opens a long name when it is tapped", function()
      assert.is_true(pages.names.tour.linesOfOpenName > 2)
    end)

    for _, case in ipairs(REAL) do
      (host.shared(case[1]) and it or pending)("has the answers for " .. case[1], function()
        local page = pages[case[1]]
        assert_usable(page)
        for _, part in ipairs { "findings", "text" } do
          for _, pattern in ipairs(case[part]) do
            assert.is_truthy(page[part]:find(pattern), pattern)
          end
        end
        assert.is_truthy(table.concat(page.cells):find(case.cells or "."))
      end)
    end
  end)
end

describe("a flame graph in Chromium", function()
  local STACKS = "main;parse;scan 30\nmain;parse;parse 10\nmain;draw;scan 20\nmain;draw;fill 40\n"
  -- A name, a row, a left edge and a width.
  local WHOLE = {
    { "all", 0, 0, 100 },
    { "main", 1, 0, 100 },
    { "draw", 2, 0, 60 },
    { "parse", 2, 60, 40 },
    { "fill", 3, 0, 40 },
    { "scan", 3, 40, 20 },
    { "parse", 3, 60, 10 },
    { "scan", 3, 70, 30 },
  }

  local function drawn(name, ...)
    local path, inputs = host.folder() .. "/" .. name, {}
    for index, text in ipairs { ... } do
      inputs[index] = host.file(text, "stacks.folded")
    end
    assert.equal(0, host.run("flame", "-o", path, table.unpack(inputs)).status)
    return path
  end

  -- What it shows at first, and after each step.
  local function driven(path, width, ...)
    local page = dkjson.decode(node("flame.js", assert(os.getenv "CHROMIUM"), path, width, ...))
    assert.same({ {}, {} }, { page.errors, page.requests })
    local is_page = path:find "html$" ~= nil
    for _, seen in ipairs(page.seen) do
      assert.same({ 0, is_page and 1 or 0 }, { seen.overflow, seen.foreign })
      table.sort(seen.frames, function(a, b)
        return a[2] * 1000 + a[3] < b[2] * 1000 + b[3]
      end)
    end
    assert.equal(is_page, page.backgrounds[1] ~= page.backgrounds[2])
    return page.seen
  end

  local function each(seen, key)
    local values = {}
    for index, step in ipairs(seen) do
      values[index] = step[key]
    end
    return values
  end

  for _, width in ipairs { 1280, 390 } do
    it("zooms and resets by clicks at " .. width .. " px", function()
      local seen = driven(drawn("a.html", STACKS), width, "click:parse", "click:all")
      assert.same(WHOLE, seen[1].frames)
      assert.same(
        { WHOLE[1], WHOLE[2], { "parse", 2, 0, 100 }, { "parse", 3, 0, 25 }, { "scan", 3, 25, 75 } },
        seen[2].frames
      )
      assert.equal("total 40 (40.00%), self 0, samples: 40", seen[2].figures)
      assert.same(WHOLE, seen[3].frames)
    end)
  end

  it("moves and zooms by keyboard", function()
    local steps = {}
    for key in
      ("Tab Tab ArrowDown ArrowDown ArrowRight Enter ArrowDown ArrowLeft ArrowUp Backspace"):gmatch "%w+"
    do
      table.insert(steps, "press:" .. key)
    end
    local seen = driven(drawn("a.html", STACKS), 1280, table.unpack(steps))
    assert.equal(
      "all all all main draw parse parse scan parse parse parse",
      table.concat(each(seen, "current"), " ")
    )
    assert.same({ "parse", 2, 0, 100 }, seen[7].frames[3])
    assert.same(WHOLE, seen[11].frames)
  end)

  it("searches, and counts a recursive function once", function()
    local path = drawn("a.html", STACKS)
    local seen = driven(path, 390, "press:/", "type:SCAN", "press:Enter", "press:Enter")
    assert.equal("Matched: 2 frames, 50.00% of all", seen[3].matched)
    assert.matches("^total 30 ", seen[4].figures)
    assert.matches("^total 20 ", seen[5].figures)
    assert.equal(
      "Matched: 2 frames, 40.00% of all",
      driven(path, 1280, "press:/", "type:parse")[3].matched
    )
  end)

  it("shows what vanished", function()
    local path = drawn("a.html", "main;old 20\nmain;both 20\n", "main;both 80\n")
    local seen = driven(path, 1280, "click:old", "press:/", "type:both")
    assert.same({ { "both", 2, 0, 80 }, { "old", 2, 80, 20 } }, { table.unpack(seen[1].frames, 3) })
    assert.matches("^20 → 0 ", seen[2].figures)
    assert.equal("Matched: 1 frame, 50.00% before, 100.00% after", seen[4].matched)
  end)

  it("has the same frames as an SVG", function()
    assert.same(WHOLE, driven(drawn("a.svg", STACKS), 1280)[1].frames)
  end)

  for _, file in ipairs { "a.html", "a.svg" } do
    it("shows hostile names as text in " .. file, function()
      local lines, expected = {}, {}
      for index, name in ipairs(samples.HOSTILE_FRAMES) do
        lines[index], expected[name.shown] = "main;" .. name[1] .. " 1\n", true
      end
      local shown = {}
      for _, frame in ipairs(driven(drawn(file, table.concat(lines)), 1280)[1].frames) do
        shown[frame[1]] = frame[2] == 2 or nil
      end
      assert.same(expected, shown)
    end)
  end
end)
