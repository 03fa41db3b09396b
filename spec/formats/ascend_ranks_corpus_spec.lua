-- Real folders of torch_npu's profiler, against the values of the corpus's own reader.
local ctf = require "spec.support.ctf"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local EXPECTED = host.shared "profilers/corpus/expected.json"
local check = EXPECTED and it or pending

-- Some of its integers pass 2^53, so each is read from its digits.
local function expected(name)
  local text = host.read(EXPECTED):gsub('(": )(%d+)([,\n])', '%1"#%2"%3')
  local function exact(value)
    if type(value) == "string" and value:find "^#%d+$" then
      return math.tointeger(tonumber(value:sub(2)))
    elseif type(value) == "table" then
      for key, inner in pairs(value) do
        value[key] = exact(inner)
      end
    end
    return value
  end
  return exact(require("cjson").decode(text)[name])
end

local function opened(name)
  local archive, below = name:match "^([^/]*)(.*)"
  return lutra.open(
    ctf.unpacked(host.shared("profilers/corpus/" .. archive .. ".tar.zst")) .. below
  )
end

local function ranks_of(job)
  local ranks = job:split_by_rank()
  if #ranks == 0 then
    return { job }
  end
  return ranks
end

local function check_figures(wanted, row, names)
  for _, name in ipairs(names) do
    assert.equal(assert(wanted[name], name), row[name], name)
  end
end

local function check_rank(trace, right)
  local number, device = next(right.devices)
  local work = trace.device_work
  assert.same({ tonumber(number) }, work:group("device"):values "device")
  assert.same(device.work, data.map(work:group("kind", "n = count()"), "kind", "n"))
  local sums = {
    "dur = sum(dur)",
    "first = min(ts)",
    "unlaunched = count(not origin_ts)",
    "in_no_step = count(not step)",
  }
  check_figures(
    device,
    work:group({}, sums):record(),
    { "dur", "first", "unlaunched", "in_no_step" }
  )
  check_figures(
    device,
    trace:run("devices"):record(),
    { "window", "idle", "compute", "communication", "copy", "overlap" }
  )
  local steps = trace:run("devices", { by = "step" })
  assert.same({ 50 }, steps:values "step")
  check_figures(
    device.steps["50"],
    steps:record(),
    { "window", "idle", "span", "compute", "communication", "copy" }
  )
  local peaks = trace.device_memory:group(
    {},
    { "allocated = max(allocated)", "reserved = max(reserved)" }
  )
  assert.same(right.memory, peaks:record())
end

local function sorted(texts)
  table.sort(texts)
  return texts
end

-- For each size of group and of message, the time of all its members.
local function check_collectives(job, right)
  local function shown(row)
    local size, bytes = math.tointeger(row.size), math.tointeger(row.bytes)
    return ("%s %s"):format(size, bytes)
  end
  local wanted, found = {}, {}
  for _, row in ipairs(right.collectives) do
    wanted[shown(row)] = (wanted[shown(row)] or 0) + row.dur
  end
  local rows = job.device_work
    :where("kind == 'communication'")
    :group({ "size = group_size", "bytes" }, "dur = sum(dur)")
  for _, row in ipairs(rows:records()) do
    found[shown(row)] = row.dur
  end
  assert.same(wanted, found)
end

local function check_job(name, check_one)
  local job, right, numbers, wanted = opened(name), expected(name), {}, {}
  for index, trace in ipairs(ranks_of(job)) do
    numbers[index] = tostring(trace.device_work:get "rank")
    assert.equal(math.tointeger(right.world), trace.device_work:get "world_size")
    check_one(trace, right.ranks[numbers[index]])
  end
  for number in pairs(right.ranks) do
    table.insert(wanted, number)
  end
  assert.same(sorted(wanted), numbers)
  check_collectives(job, right)
  assert.same({}, job.problems:values "message")
end

describe("a real Ascend folder has its ranks, devices, steps and memory:", function()
  for _, name in ipairs { "ascend_text/level0", "ascend_text/level1", "ascend_db" } do
    check(name, function()
      check_job(name, check_rank)
    end)
  end

  check("ascend_4ranks, which has only summaries", function()
    check_job("ascend_4ranks", function(trace, right)
      check_figures(right, trace:run("devices"):record(), { "device", "communication" })
    end)
  end)

  check(
    "ascend_4ranks has Ascend's own idle time where it has kernels, and otherwise none",
    function()
      local idle = opened("ascend_4ranks"):run("devices"):select "us = round(idle / 1000)"
      assert.same({ { 158558 }, { data.NULL }, { 131705 }, { data.NULL } }, data.rows(idle))
    end
  )
end)
