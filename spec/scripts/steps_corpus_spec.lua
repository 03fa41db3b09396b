-- Steps and stragglers of real jobs, against the values of the corpus's own reader.
local cjson = require "cjson"
local ctf = require "spec.support.ctf"
local host = require "spec.support.host"
local lutra = require "lutra"

local EXPECTED = host.shared "profilers/corpus/expected.json"
local check = EXPECTED and it or pending

local function corpus(name)
  return host.shared("profilers/corpus/" .. name)
end

local function expected(name)
  return cjson.decode(host.read(EXPECTED))[name]
end

local FIGURES = { "window", "idle", "span", "compute", "communication", "copy" }

local function check_steps(path, rank)
  local _, device = next(rank.devices)
  local rows = lutra.open(path):run("devices", { by = "step" }):where("step"):records()
  for _, row in ipairs(rows) do
    local wanted = device.steps[tostring(row.step)]
    device.steps[tostring(row.step)] = nil
    for _, figure in ipairs(FIGURES) do
      assert.near(wanted[figure], row[figure], 0, ("%s of step %d"):format(figure, row.step))
    end
  end
  assert.same({}, device.steps)
  assert.near(device.in_no_step, #lutra.open(path).device_work:where "not step", 0)
end

describe("the steps of", function()
  for _, name in ipairs { "torch_queue.json", "torch_steps_overlap.json" } do
    check(name .. " have their windows, and leave out what was launched before", function()
      check_steps(corpus(name .. ".zst"), select(2, next(expected(name).ranks)))
    end)
  end

  check("Ascend's JSON go by the origins of the work", function()
    local folder = ctf.unpacked(corpus "ascend_text.tar.zst")
    for _, level in ipairs { "level0", "level1" } do
      local path = ("%s/%s/rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/trace_view.json"):format(
        folder,
        level
      )
      check_steps(path, expected("ascend_text/" .. level).ranks["0"])
    end
  end)

  check("a job give each rank's wait for the others", function()
    local paths = lutra.files(ctf.unpacked(corpus "torch_jobs.tar.zst") .. "/slow")
    local rows = lutra.open(paths[1]):run("devices", { by = "step", table.unpack(paths, 2) })
    local steps = expected("torch_jobs/slow").steps
    assert.equal(16, #rows)
    for _, step, rank, wait in rows:rows("step", "rank", "wait") do
      assert.near(steps[tostring(step)].wait[tostring(rank)], wait, 0)
    end
  end)
end)
