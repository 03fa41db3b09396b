-- Real traces, which are not part of the project. The values come from an independent script, and
-- the times from SimGrid 3.32.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local smpirun = require "spec.support.smpi"

local corpus = host.shared "simgrid/corpus"
if not corpus then
  pending "the SimGrid corpus is absent"
  return
end

local sources = host.read(corpus .. "/SOURCES.md")
local entries = {}
for name, facts in sources:gmatch "\n%- `([^`]*)`([^\n]*)" do
  entries[name:find "^new" and name .. "/trace.txt" or "old-examples/replay/" .. name] = facts
end
for folder, list in pairs {
  ["old-app-32"] = "smpi_replay.txt",
  ["old-batsim-2"] = "traces.txt",
  ["msg-nas-lu-4"] = "",
} do
  entries[folder .. "/" .. list] =
    sources:match("### " .. folder:gsub("%-", "%%-") .. "/\n(.-)\n\n")
end

local function path_of(name)
  return name:find "/$"
      and host.file(
        host.shell(("ls %s/*"):format(host.quote(corpus .. "/" .. name))).out,
        "list.txt"
      )
    or corpus .. "/" .. name
end

local function expect_totals(trace, facts)
  local ranks, total, kinds = facts:match "(%d+) ranks, (%d+) actions %((.-)%)"
  local counts = {}
  for action, count in kinds:gmatch "([%a_]+) (%d+)" do
    counts[action] = tonumber(count)
  end
  assert.same({ tonumber(ranks), tonumber(total) }, { #trace.ranks, #trace.actions })
  assert.same(counts, data.map(trace.actions:group("action", "n = count()"), "action", "n"))
  local messages, bytes = facts:match "Messages (%d+), receives %d+, bytes (%d+)"
  if messages then
    assert.same(
      { tonumber(messages), tonumber(bytes) },
      { #trace.messages, trace.ranks:value "sum(bytes_sent)" }
    )
  end
  assert.near(tonumber(facts:match "Flops (%d+)" or 0), trace.ranks:value "sum(flops)", 1)
end

describe("the SimGrid corpus", function()
  for name, facts in pairs(entries) do
    it("gives the recorded values for " .. name .. " #warns", function()
      local path, folder = path_of(name), host.folder()
      local trace = lutra.open(path)
      expect_totals(trace, facts)
      local fails = facts:find "replay deadlocks" or facts:find "replay aborts"
      assert.equal(
        fails ~= nil,
        trace.findings:value "count(severity == 'error')" > 0,
        trace.findings:head(3):render "csv"
      )
      assert.equal(0, host.run("simgrid-convert", path, "-o", folder).status)
      local list = name:find "actions_" and "list.txt" or path:match "[^/]*$"
      assert.equal(#trace.actions, #lutra.open(folder .. "/" .. list).actions)
      if not fails then
        assert.equal(
          facts:match "Time ([%d.]+%d)" or facts:match "replay ([%d.]+%d)",
          smpirun(folder, list, #trace.ranks)
        )
      end
    end)
  end

  it("converts the generator's trace so that it replays in the right time", function()
    local folder = host.folder()
    host.shell(
      ("python3 -B %s --mb 1 --seed 1 in; lutra simgrid-convert in -o out"):format(
        host.quote(host.shared "simgrid/gen.py")
      ),
      folder
    )
    assert.equal("2.153124", smpirun(folder .. "/out", "in", 16))
  end)
end)
