-- Combined traces of the corpora, against the values that come with them.
local cjson = require "cjson"
local host = require "spec.support.host"
local lutra = require "lutra"

local EXPECTED = host.shared "profilers/corpus/expected.json"
local check = EXPECTED and it or pending

local function unpacked(name)
  local folder = host.folder()
  host.shell(
    "tar --zstd -xf " .. host.quote(host.shared(("profilers/corpus/%s.tar.zst"):format(name))),
    folder
  )
  return folder .. "/" .. name
end

describe("the corpus", function()
  check("preempted has each gap split by the launching thread's states", function()
    local folder, wanted = unpacked "preempted", cjson.decode(host.read(EXPECTED)).preempted
    local trace = lutra.open(folder .. "/trace.json", { with = "kernel.ftrace" })
    local gaps = trace:run("gaps", { longest = true }):sort("ts"):records()
    assert.near(wanted.add_to_kernel_ts, trace.captures:get("offset", 2), 0)
    assert.equal(#wanted.gaps, #gaps)
    for index, gap in ipairs(wanted.gaps) do
      for _, figure in ipairs { "ts", "dur", "running", "runnable", "sleeping" } do
        assert.near(gap[figure], gaps[index][figure], 0, figure)
      end
      assert.near(wanted.kernel_tid, gaps[index].tid, 0)
      assert.same(
        { gap.host, gap.behind or gap.woken_by },
        { gaps[index].host, (gaps[index].reason or ""):match "(%S+) %(" }
      )
    end
  end)

  check("torch_jobs has the figures of each rank, as a folder and as an archive", function()
    local folder, all = unpacked "torch_jobs", cjson.decode(host.read(EXPECTED))
    host.shell("tar --zstd -cf even.tar.zst even", folder)
    for path, name in pairs { slow = "slow", even = "even", ["even.tar.zst"] = "even" } do
      local wanted, trace = all["torch_jobs/" .. name], lutra.open(folder .. "/" .. path)
      local steps = trace:run("devices", { by = "step" })
      assert.equal(16, #steps)
      for _, row in ipairs(steps:records()) do
        local own = wanted.ranks[tostring(row.rank)].devices["0"].steps[tostring(row.step)]
        for _, figure in ipairs { "window", "idle", "span", "compute", "communication", "copy" } do
          assert.near(own[figure], row[figure], 0, figure)
        end
        assert.near(wanted.steps[tostring(row.step)].wait[tostring(row.rank)], row.wait, 0)
        assert.equal(wanted.straggler == row.rank, row.straggler)
      end
      for _, rank, idle in trace:run("gaps"):group("rank", "idle = sum(idle)"):rows() do
        assert.near(wanted.ranks[tostring(rank)].devices["0"].idle, idle, 0)
      end
    end
    assert.matches(
      "several jobs; unpack it, and give one of them: [^\n]*/even",
      host.run("top", host.shared "profilers/corpus/torch_jobs.tar.zst").err
    )
    assert.matches(
      "several jobs; give one of them: [^\n]*/even, [^\n]*/slow",
      host.shell("rm *.zst; lutra top .", folder).err
    )
  end)

  check("ascend_text has its ranks in folders of their own, also in an archive", function()
    local folder, wanted =
      unpacked "ascend_text", cjson.decode(host.read(EXPECTED))["ascend_text/level1"]
    host.shell("tar -cf level1.tar level1", folder)
    for _, path in ipairs { "level1", "level1.tar" } do
      local rows = lutra.open(folder .. "/" .. path):run "devices"
      assert.same({ 0, 1 }, rows:values "rank")
      for _, rank, idle, compute in rows:rows("rank", "idle", "compute") do
        local _, device = next(wanted.ranks[tostring(rank)].devices)
        assert.near(device.idle, idle, 0)
        assert.near(device.compute, compute, 0)
      end
    end
  end)

  check("has a zip of two Perfetto traces, which gives the rows of both", function()
    local trace = lutra.open(host.shared "mobile/cases/03_two_traces.zip")
    assert.same({ 3, 4 }, { #trace.sched, #trace.counters })
    assert.same({ "draw", "inner", "outer" }, trace.slices:sort("name"):values "name")
    assert.same({ "open" }, trace.marks:where("kind == 'unfinished'"):values "name")
  end)
end)
