-- The constructed ftrace cases, by their numbers.
local assert = require "luassert"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local cases = {}

function cases.path_of(number)
  for _, name in ipairs(host.list(host.sample "ftrace")) do
    if name:find(("^%02d_.*%%."):format(number)) then
      return host.sample("ftrace/" .. name)
    end
  end
end

function cases.open(number)
  return lutra.open(cases.path_of(number))
end

function cases.running(trace, unit)
  return data.map(
    trace.sched:where("tid ~= 0"):group("tid", { t = "sum(dur)" }),
    "tid",
    "t / " .. (unit or 1000)
  )
end

function cases.names(trace)
  return data.map(trace.threads, "tid", "name")
end

function cases.slices(trace)
  return data.rows(trace.slices, "name", "dur / 1000")
end

function cases.ffrt(number, ...)
  local folder = host.folder()
  local result = host.run("ffrt", "-f", cases.path_of(number), "-o", folder, ...)
  assert.equal(0, result.status, result.err)
  result.file = function(name)
    return host.read(folder .. "/" .. name)
  end
  result.tasks = table.move(data.parse_csv(result.file "task_info.csv"), 2, 99, 1, {})
  return result
end

-- Two threads, one slice each.
function cases.expect_two_threads(trace, unit)
  assert.equal(3, #trace.switches)
  assert.same({ [500] = 100, [501] = 250 }, cases.running(trace, unit))
  assert.same({ { 0, 500 }, { 0, 501 } }, data.rows(trace.sched, "cpu", "tid"))
end

return cases
