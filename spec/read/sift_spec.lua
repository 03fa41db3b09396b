local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local LINE = lutra.rule {
  { "comment", "#{_:rest}", ignore = true },
  { "event", "{who:word} {ts:seconds}{? !{odd:int}?} {name:word}: {payload:rest}" },
  { "notice", "notice {name:word}" },
}
local SIZE = lutra.rule { { "plain", "size={size:int}" }, { "named", "{file} size={size:int}" } }
local SIEVES = {
  { when = { "read", "write2" }, keep = { "ts", "name" }, match = { "payload", SIZE } },
  { when = "idle", keep = { "who", "payload", "odd" } },
}

-- Enough lines for several chunks. `special` gives the text of some by their number.
local function log(special)
  math.randomseed(3)
  local lines = {}
  for number = 1, 30000 do
    local size = data.pick { 1, -20, 300, 12345678901, "99999999999999999999", "none" }
    lines[number] = special[number]
      or ("t%d %d.%03d %s: %ssize=%s"):format(
        math.random(40),
        number // 1000,
        number % 1000,
        data.pick { "read", "write2", "write3", "idle", "other" },
        data.pick { "", "log ", "disk7 ", "disk8 " },
        size
      )
  end
  return lutra.source_of(table.concat(lines, "\n") .. "\n")
end

local function sift(source)
  local outline = { keys = { "who" }, ascending = "ts", odd = "odd" }
  return source:sift(LINE, { by = "name", only = "event", outline = outline, table.unpack(SIEVES) })
end

local SPECIAL = {
  [100] = "# a comment",
  [5000] = "notice read",
  [12000] = "t1 0.5 read: size=1",
  [18000] = "t1 18.000 !7 idle: x",
  [25000] = "nonsense",
  [26000] = "",
}

describe("sifting", function()
  it("keeps what a full scan would, and counts every line", function()
    local source = log(SPECIAL)
    local sifted, tally = sift(source)
    assert.same({ 29997, 2, 1 }, { tally.used, tally.ignored, tally.rejected })
    assert.equal(25000, tally.first_rejected:value "first(line(raw))")
    local events = source:match(LINE):where "rule == 'event'"
    local sized = events:where("name in {'read', 'write2'}"):drop("rule"):match("payload", SIZE)
    local shown = { "line(raw)", "ts", "name", "file", "size", "rule" }
    assert.is_true(#sized > 10000)
    assert.is_true(sized:select(shown):render "csv" == sifted[1]:select(shown):render "csv")
    shown = { "line(raw)", "who", "payload", "odd" }
    local idle = events:where "name == 'idle'"
    assert.is_true(idle:select(shown):render "csv" == sifted[2]:select(shown):render "csv")
  end)

  it("outlines each key's first and last line in few rows", function()
    local source = log {}
    local _, _, outline = sift(source)
    local ends = { "first = min(line(raw))", "last = max(line(raw))" }
    assert.same(
      data.rows(source:match(LINE):group("who", ends)),
      data.rows(outline:group("who", ends))
    )
    assert.is_true(#outline < 2000)
  end)

  it("outlines every line that is not plain, with its neighbours", function()
    local _, _, outline = sift(log(SPECIAL))
    local has = data.map(outline, "line(raw)", "true")
    for _, line in ipairs { 4999, 5000, 5001, 11999, 12000, 18000, 24999, 25001 } do
      assert.is_true(has[line], line)
    end
  end)

  it("names a mistake in what it is asked", function()
    local function refusal(sifting)
      return data.failure(log({}).sift, lutra.source_of "", LINE, sifting)
    end
    assert.matches("'nmae'.*name", refusal { by = "nmae" })
    assert.matches("'ts' must be a name", refusal { by = "ts" })
    assert.matches("two sieves take 'idle'", refusal { by = "name", SIEVES[2], SIEVES[2] })
    assert.matches("'events'.*event", refusal { by = "name", only = "events" })
  end)
end)

it("trace:may_read refuses a name that is no table's", function()
  local trace = lutra.open(host.sample "demo.ftrace")
  assert.is_true(trace:may_read "events")
  assert.matches("'evnts'.*events", data.failure(trace.may_read, trace, "events", "evnts"))
end)

describe("a command that reads few tables of an ftrace trace", function()
  local generate = require("spec.bench.ftrace").generate

  -- Each changes the list of lines near `at`.
  local DAMAGE = {
    ["nothing"] = function() end,
    ["lost events"] = function(lines, at)
      table.insert(lines, at, "CPU:1 [LOST 42 EVENTS]")
    end,
    ["lines out of order"] = function(lines, at)
      lines[at], lines[at + 3000] = lines[at + 3000], lines[at]
    end,
    ["a line cut in its head"] = function(lines, at)
      lines[at] = lines[at]:sub(1, 30) .. table.remove(lines, at + 1)
    end,
    ["two lines joined"] = function(lines, at)
      lines[at] = lines[at] .. table.remove(lines, at + 1)
    end,
    ["chatter"] = function(lines, at)
      table.insert(lines, at, "adb: device offline")
    end,
  }

  local whole
  setup(function()
    local path = host.file ""
    generate(path, 2000000, 1)
    whole = host.read(path)
  end)

  -- `--strict` makes the full scan, and may add warnings of tables that the command does not read.
  for name, damage in pairs(DAMAGE) do
    it("answers as the full scan does, with " .. name, function()
      local lines = {}
      for line in whole:gmatch "[^\n]+" do
        lines[#lines + 1] = line
      end
      damage(lines, #lines // 2)
      local path = host.file(table.concat(lines, "\n"):sub(1, -20))
      for _, command in ipairs { "threads", "latency", "top", "ffrt-tasks" } do
        local sifted = host.run(command, path, "--format", "csv", "--top", "0")
        local full = host.run(command, path, "--format", "csv", "--top", "0", "--strict")
        assert.equal(0, sifted.status, sifted.err)
        assert.is_true(#sifted.out > 100 and sifted.out == full.out, command)
        for warning in sifted.err:gmatch "lutra: warning: [^\n]*" do
          assert.is_truthy(full.err:find(warning, 1, true), warning)
        end
        for warning in full.err:gmatch "lutra: warning: [^\n]*" do
          local is_about_lines = warning:find "lost"
            or warning:find " lines"
            or warning:find "earlier"
          assert.is_truthy(not is_about_lines or sifted.err:find(warning, 1, true), warning)
        end
      end
    end)
  end
end)
