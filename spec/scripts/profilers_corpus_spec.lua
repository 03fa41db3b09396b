-- Attribution, critical paths, collectives and memory of real profiles, against the values of the corpus's own reader.
local cjson = require "cjson"
local ctf = require "spec.support.ctf"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local EXPECTED = host.shared "profilers/corpus/expected.json"
if not EXPECTED then
  return pending "the real profiles are absent"
end

local function opened(name)
  local folder, inside = name:match "^([^/]+)/?(.*)$"
  local file = host.shared(("profilers/corpus/%s.zst"):format(name))
  if file then
    return lutra.open(file)
  end
  local unpacked = ctf.unpacked(host.shared(("profilers/corpus/%s.tar.zst"):format(folder)))
  return lutra.open((("%s/%s"):format(unpacked, inside):gsub("/$", "")))
end

local function or_nil(value)
  if value ~= cjson.null then
    return value
  end
end

-- The corpus gives a module's work with and without the backward pass.
local COLUMNS = {
  operator = "operator",
  annotation = "annotation",
  ["function"] = "python_function",
  module_with_backward = "module",
  shape = "shape",
}

local function check_contexts(trace, right)
  for role, column in pairs(COLUMNS) do
    local rows = trace:run("top", { kernels = true, by = column, top = 0 })
    local named, without = rows:where(column), rows:where("not " .. column)
    assert.same(right[role] or { keys = 0 }, #named == 0 and { keys = 0 } or {
      keys = #named,
      without = { without:value "sum(count) or 0", without:value "sum(total) or 0" },
      top = data.rows(named:sort("-total", column):head(3), column, "count", "total"),
    })
    assert.equal(#without > 0, table.concat(rows:notes()):find "Work with no" ~= nil)
  end
end

local function check_paths(trace, devices)
  local rows = trace:run "critical-path"
  for device, right in pairs(devices) do
    for step, of_step in pairs(right.steps or { none = right }) do
      local chosen = { device = tonumber(device), step = step }
      local parts = rows:where("device == $device and (tostring(step) or 'none') == $step", chosen)
      assert.same(of_step.path, data.map(parts, "part", "total"))
    end
  end
end

local function check_rank(trace, right)
  if right.devices then
    check_contexts(trace, right.by)
    check_paths(trace, right.devices)
  end
  if right.memory then
    assert.same(right.memory, trace:run("device-memory"):select("allocated", "reserved"):record())
    assert.equal(
      right.memory.allocated,
      trace.counters:value "max(if ends(name, ' allocated') and starts(name, 'device ') then value end)"
    )
  end
end

local function check_collectives(trace, right)
  local rows = trace:run "collectives"
  assert.equal(#right.collectives, #rows)
  for _, wanted in ipairs(right.collectives) do
    local found
    for _, row in ipairs(rows:where("op == $op", { op = wanted.op }):records()) do
      if row.size == or_nil(wanted.size) and row.bytes == or_nil(wanted.bytes) then
        found = row
      end
    end
    assert.same(
      { wanted.count, wanted.complete, wanted.dur, wanted.transfer },
      { found.count, found.complete, found.total, found.transfer }
    )
    if wanted.bus_GBps then
      assert.near(1, found.bus_bandwidth / wanted.bus_GBps, 1e-4)
      assert.near(1, found.bandwidth / wanted.algorithm_GBps, 1e-4)
    end
  end
end

local function check_waits(trace, right)
  local rows = trace:run("collectives", { by = "step" })
  for step, wanted in pairs(right.steps) do
    local own = rows:where("step == " .. step)
    assert.same(wanted.wait, data.map(own, "tostring(rank)", "wait"))
  end
  assert.equal(or_nil(right.straggler), rows:value "first(if straggler then rank end)")
  if (or_nil(right.missing) or 0) > 0 then
    local cause = ("%d of the job's %d ranks"):format(right.missing, right.world)
    assert.matches(cause, rows:notes()[1], 1, true)
  end
end

for name, right in pairs(cjson.decode(host.read(EXPECTED))) do
  if right.devices then
    it(name .. " gives its contexts and critical paths #warns", function()
      check_rank(opened(name), right)
    end)
  elseif right.collectives then
    it(name .. " gives its contexts, critical paths, memory and collectives #warns", function()
      local trace = opened(name)
      local ranks = trace:split_by_rank()
      for _, rank in ipairs(#ranks > 0 and ranks or { trace }) do
        check_rank(rank, right.ranks[tostring(rank.device_work:get "rank")])
      end
      check_collectives(trace, right)
      check_waits(trace, right)
    end)
  end
end
