-- Real captures, which are not part of the project. The values come from babeltrace's Python bindings.
local cjson = require "cjson"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local corpus = host.shared "pocl/corpus"
if not corpus then
  pending "the PoCL corpus is absent"
  return
end

local function open(name)
  return lutra.open(corpus .. "/" .. name)
end

local function totals(commands)
  local counts = {}
  for _, phase in ipairs { "queued", "submitted", "running" } do
    counts[#counts + 1] = commands:value(("count(%s_dur)"):format(phase))
    counts[#counts + 1] = commands:value(("sum(%s_dur) or 0"):format(phase))
  end
  return ("%d | %d / %d | %d / %d | %d / %d"):format(#commands, table.unpack(counts))
end

local function expect(trace, facts)
  local events, span = facts:match "(%d+) events; first %d+ ns; span (%d+) ns"
  if events then
    assert.same(
      { tonumber(events), tonumber(span) },
      { #trace.events, trace.events:value "max(ts) - min(ts)" }
    )
  end
  for name, row in facts:gmatch "\n| ([%w_]+) | (%d+ | %d+ / %d+ | %d+ / %d+ | %d+ / %d+) |" do
    assert.equal(row, totals(trace.commands:where("$n == 'ALL' or name == $n", { n = name })), name)
  end
  local trips, time = facts:match "Client round trips [^\n]*: (%d+), sum (%d+) ns"
  if trips then
    assert.same(
      { tonumber(trips), tonumber(time) },
      { trace.messages:value "count(dur)", trace.messages:value "sum(dur)" }
    )
  end
  for name, count, sum in
    (facts:match "Server enqueue spans[^\n]*" or ""):gmatch "([%w_]+) (%d+) / (%d+)"
  do
    local rows = trace.enqueues:where("name == $n", { n = name })
    assert.same({ tonumber(count), tonumber(sum) }, { #rows, rows:value "sum(dur)" })
  end
  for name, bytes in (facts:match "Bytes %(size[^\n]*" or ""):gmatch "([%w_]+) (%d+)" do
    assert.equal(tonumber(bytes), trace.commands:value("sum(name == $n and bytes)", { n = name }))
  end
  local busy, threads = facts:match "On%-CPU time [^\n]*: (%d+) ns over (%d+) threads"
  if busy then
    local ran = trace.sched:where "dur and tid > 0"
    assert.same({ tonumber(busy), tonumber(threads) }, { ran:value "sum(dur)", #ran:group "tid" })
  end
  assert.is_true(#trace.events > 0)
end

describe("the PoCL corpus", function()
  for facts in host.read(corpus .. "/SOURCES.md"):gsub("\n## ", "\0"):gmatch "\0([^\0]*)" do
    for name in facts:gmatch "\n| `([^`]*)` |" do
      if not name:find "stderr" and not name:find "%.tar" then
        it("gives the recorded values for " .. name .. " #warns", function()
          expect(open(name), facts)
        end)
      end
    end
  end

  it("counts the same losses in each spelling", function()
    for _, name in ipairs { "lossy.ctf", "lossy.merged.txt", "lossy.bt1_merged.txt.gz" } do
      assert.equal(8708, data.problems(open(name)).lost_events, name)
    end
  end)

  it("gives the Python script's objects, for the lines that it reads", function()
    local script = host.quote(host.shared "pocl/reference/babel_parse.py")
    local folder = host.folder()
    host.shell(
      ("grep -Ev 'copy_|pocld.*(_rect|create_|free_|build_)' %s >in; lutra pocl in -o a; python3 -B %s in -o b"):format(
        host.quote(corpus .. "/remote.txt"),
        script
      ),
      folder
    )
    local ours, theirs =
      cjson.decode(host.read(folder .. "/a")), cjson.decode(host.read(folder .. "/b"))
    assert.equal(#theirs, #ours)
    for index, object in ipairs(ours) do
      object.s = nil
      assert.same(theirs[index], object)
    end
  end)
end)
