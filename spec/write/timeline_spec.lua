-- Unless a spec says otherwise, a picture has 40 cells of 10 ms. The expected lines are worked out from that.
local host = require "spec.support.host"
local lutra = require "lutra"

local MS = 1000000

-- Each span is { start, length, state, name, lane }, in milliseconds.
local function spans_of(list)
  local builder =
    lutra.builder { "ts:instant", "dur:duration", "state:text", "name:text", "lane:text" }
  for _, span in ipairs(list) do
    builder:add(span[1] * MS, span[2] and span[2] * MS, span[3], span[4], span[5] or "a")
  end
  return builder:finish()
end

local function lines_of(picture)
  local lines = {}
  for line in (picture .. "\n"):gmatch "(.-)\n" do
    table.insert(lines, line)
  end
  return lines
end

local function draw(list, options)
  options = options or {}
  options.width, options.from, options.to = options.width or 42, 0, 400 * MS
  return lines_of(spans_of(list):timeline("lane", options))
end

local function width_of(line)
  return lutra.template("{line}"):width(lutra.sql("select $line as line", { line = line }))
end

describe("t:timeline", function()
  it("draws an axis, states, names and a legend", function()
    assert.same(
      {
        "  +0ms      +100ms    +200ms    +300ms",
        "  ┬─────────┬─────────┬─────────┬─────────",
        "a ██████████RRRRR·····DDDDDDDDDD??????????",
        "  [load    ]",
        "",
        "█ running   R runnable   D blocked",
        "· sleeping   ? not traced",
        "▂▄▆rd~ for part of a cell",
        "[name] one span",
        "A cell is 10.000 ms, and the axis counts",
        "from 0.000000 s.",
      },
      draw {
        { 0, 100, "running", "load" },
        { 100, 50, "runnable" },
        { 150, 50, "sleeping" },
        { 200, 100, "blocked" },
        { 300, 100, "not traced" },
      }
    )
  end)

  it("shows how much of a cell is busy, and counts overlapping spans once", function()
    local spans = { { 0, 5, "busy" }, { 10, 1, "busy" }, { 20, 9, "busy" } }
    table.move(
      { { 30, 5, "busy" }, { 30, 5, "busy" }, { 40, 5, "busy" }, { 45, 5, "busy" } },
      1,
      4,
      4,
      spans
    )
    assert.equal("a ▄▁▇▄█", draw(spans)[3])
  end)

  it("lets neither a nanosecond of work nor one of pause vanish", function()
    local rows = spans_of { { 0, 10, "running" }, { 10, 10, "running" }, { 20, 380, "idle" } }
    rows = rows:with "dur = if row() == 1 then 1ns elseif row() == 2 then dur - 1ns else dur end"
    assert.equal("a ▁▇" .. ("·"):rep(38), lines_of(rows:timeline("lane", { width = 42 }))[3])
  end)

  it("gives a mixed cell to its longest state, but never to idle time", function()
    local spans =
      { { 0, 3, "running" }, { 3, 7, "blocked" }, { 10, 9, "sleeping" }, { 19, 1, "runnable" } }
    assert.equal("a dr", draw(spans)[3])
  end)

  it("prefers a bar to a letter that would stand for under an eighth of the cell", function()
    local rows = spans_of { { 0, 1, "running" }, { 2, 1, "runnable" }, { 390, 10, "idle" } }
    rows = rows:with "dur = if row() == 1 then 1us else dur end"
    assert.matches("^a ▁ ", lines_of(rows:timeline("lane", { width = 42 }))[3])
  end)

  it("never shows time that was not traced as idle", function()
    local spans = {
      { 0, 9, "idle" },
      { 9, 1, "not traced" },
      { 10, 8, "running" },
      { 18, 2, "not traced" },
      { 20, 9, "running" },
      { 29, 1, "not traced" },
    }
    assert.equal("a ~~▇", draw(spans)[3])
  end)

  it("takes a span of unknown length as not traced, until the next", function()
    local spans = { { 0, nil, "running" }, { 30, 10, "running" }, { 380, nil, "idle" } }
    assert.equal("a ???█" .. (" "):rep(34) .. "??", draw(spans)[3])
  end)

  it("does not let a span of unknown length hide a known one", function()
    local spans = { { 0, 40, "running" }, { 10, nil, "running" }, { 60, 10, "running" } }
    assert.equal("a ████??█", draw(spans)[3])
  end)

  it("refuses a length that overflows", function()
    assert.error_matches(function()
      spans_of({ { 0, 10 } }):timeline("lane", { from = math.mininteger, to = 1 })
    end, "overflow")
  end)

  it("gives other states letters of their own", function()
    local lines = draw { { 0, 10, "parse" }, { 10, 10, "paint" }, { 20, 5, "parse" } }
    assert.equal("a APa", lines[3])
    assert.matches("^P paint   A parse", lines[5])
  end)

  it(
    "nests names, marks those that the window cuts, and keeps only the innermost around it",
    function()
      local spans = {
        { -20, 500, "busy", "outer" },
        { -10, 450, "busy", "inner" },
        { -5, 105, "busy", "first" },
        { 100, 40, "busy", "too short" },
        { 300, 120, "busy", "a very long name" },
        { 310, 60, "busy", "deep" },
      }
      local lines = draw(spans)
      assert.equal("  <inner" .. (" "):rep(33) .. ">", lines[4])
      assert.equal("  <first   ]" .. (" "):rep(20) .. "[a very …>", lines[5])
      assert.equal("", lines[6])
      assert.equal((" "):rep(33) .. "[deep]", draw(spans, { depth = 3 })[6])
      assert.equal("", draw(spans, { depth = 0 })[4])
    end
  )

  it("names many short spans only where they fill most of each cell", function()
    local spans = {}
    for cell = 0, 19 do
      table.insert(spans, { cell * 10, 6 - cell // 10, "busy", "tick" })
    end
    assert.equal("  (tick    )", draw(spans)[4])
  end)

  it("sorts the lanes, and says how many it leaves out", function()
    local lines = draw(
      { { 0, 10, "busy", nil, "c" }, { 10, 10, "busy", nil, "b" }, { 20, 10, "busy" } },
      { top = 2 }
    )
    assert.same({ "a   █", "b  █", "" }, { lines[3], lines[4], lines[5] })
    assert.matches("first 2 of 3 lanes", table.concat(lines, " "))
  end)

  it("keeps names as text, and counts wide characters twice", function()
    local function named(name)
      return draw({ { 0, 200, "busy", name } })[4]
    end
    assert.equal("  [\\x1b[2J\\x0a\\xff   ]", named "\27[2J\n\255")
    assert.equal("  [a\\xe2\\x80\\xaeb    ]", named "a\u{202e}b")
    assert.equal("  [" .. ("漢"):rep(8) .. "… ]", named(("漢"):rep(10)))
    assert.equal("  [e\u{301}" .. (" "):rep(17) .. "]", named "e\u{301}")
  end)

  it("fits every width, whatever its labels and states are called", function()
    local hostile = "\27]0;x\7\r漢字\u{2066}%s" .. ("長"):rep(300)
    for _, width in ipairs { 40, 41, 79, 80, 200, 1000 } do
      local lines = draw({ { 0, 400, hostile, hostile, hostile } }, { width = width })
      for _, line in ipairs(lines) do
        assert.is_true(width_of(line) <= width, line)
        assert.is_nil(line:find "%c" or line:find "\u{2066}")
      end
      assert.equal(width, width_of(lines[3]))
    end
  end)

  it("has one cell for each tick of a short time, and says if there is nothing", function()
    local rows = lutra.sql("select 5 as ts, 3 as dur"):with { "ts = ticks(ts)", "dur = ticks(dur)" }
    assert.equal("  ███", lines_of(rows:timeline())[3])
    assert.equal("There is nothing to draw.", rows:head(0):timeline())
  end)

  it("refuses what it cannot draw", function()
    local rows = spans_of { { 0, 10, "busy" } }
    assert.error_matches(function()
      rows:timeline("lane", { width = 5 })
    end, "from 40 to 1000")
    assert.error_matches(function()
      rows:drop("dur"):timeline "lane"
    end, "needs the columns ts and dur")
  end)
end)

describe("a timeline on a terminal", function()
  -- A slow run shows its progress on standard error, which is no part of the timeline.
  local function shown(environment, option)
    local line = "stty cols 57; %s lutra timeline %s 2>/dev/null %s"
    line = line:format(environment, host.sample "slow_frame.ftrace", option or "")
    return (host.shell(("script -qec %s /dev/null"):format(host.quote(line))).out:gsub("\r", ""))
  end

  it("takes its width, and differs only in colour under NO_COLOR", function()
    local plain, coloured = shown "TERM=xterm NO_COLOR=1", shown "TERM=xterm NO_COLOR="
    assert.equal(57, width_of(lines_of(plain)[2]))
    assert.is_nil(plain:find "\27")
    assert.matches("\27%[32m", coloured)
    assert.equal(plain, (coloured:gsub("\27%[%d+m", "")))
    assert.equal(plain, shown "TERM=dumb NO_COLOR=")
  end)

  it("is 100 wide and plain in a file", function()
    local saved = shown("TERM=xterm NO_COLOR=", "-o saved.txt; cat saved.txt")
    assert.equal(100, width_of(lines_of(saved)[2]))
    assert.is_nil(saved:find "\27")
  end)
end)
