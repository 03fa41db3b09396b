local ctf = require "spec.support.ctf"
local data = require "spec.support.data"
local dkjson = require "dkjson"
local host = require "spec.support.host"
local lutra = require "lutra"

local folder = host.shared "profilers/corpus"
if not folder then
  return pending "the corpus of Nsight Systems is absent"
end

local expected = assert(dkjson.decode(host.read(folder .. "/expected.json")))

local function old(name)
  return ctf.unpacked(folder .. "/nsys_old.tar.zst") .. "/" .. name
end

local function check_device(trace, device, right)
  local chosen = { where = "device == " .. device }
  local work, row = trace:narrow(trace.device_work, chosen), trace:run("devices", chosen):record()
  assert.same(right.work, data.map(work:group("kind", "n = count()"), "kind", "n"))
  assert.same(
    { { right.dur, right.first, right.unlaunched } },
    data.rows(work:group({}, { "sum(dur)", "min(ts)", "count(not origin_ts)" }))
  )
  for _, figure in ipairs { "window", "idle", "compute", "communication", "copy", "overlap" } do
    assert.equal(right[figure], row[figure], figure)
  end
  if right.host_wait then
    local waits = trace:run("gaps", { longest = true, top = 0 }):where "cause == 'host_wait'"
    local sums = {
      "gaps = count()",
      "idle = sum(dur)",
      "gaps_with_off_cpu = count(off_cpu > 0)",
      "off_cpu = sum(off_cpu)",
    }
    assert.same(right.host_wait, waits:group({}, sums):record())
  end
end

for name, path in pairs {
  ["nsys_2gpu.sqlite"] = folder .. "/nsys_2gpu.sqlite.zst",
  ["nsys_sched.sqlite"] = folder .. "/nsys_sched.sqlite.zst",
  ["nsys_old/report1.sqlite"] = old "report1.sqlite",
} do
  it(name .. " gives its right values", function()
    local trace = lutra.open(path)
    assert.same({}, data.problems(trace))
    for device, right in pairs(expected[name].devices) do
      check_device(trace, device, right)
    end
  end)
end

it("nsys_old has the calls that nsys stats reports", function()
  local stats = lutra.source(old "cuda_api_sum.csv"):match(
    lutra.csv { { "name", key = "Name" }, { "total", "int", key = "Total Time (ns)" } }
  )
  local calls = lutra.open(old "report1.sqlite").slices:where "category == 'cuda'"
  assert.same(
    data.map(stats, "name", "total"),
    data.map(calls:rank("name", "dur"), "name", "total")
  )
end)
