-- Prints how many nanoseconds one question takes, once the trace's tables are made.
--
-- usage: lutra sql.lua TRACE group|join|percentile|sort operations|sql
local lutra = require "lutra"
local now = require("lutra.core").now

local trace, question, way = lutra.open(arg[1]), arg[2], arg[3]
local states, threads = trace.states:select("ts", "dur", "tid", "state"), trace.threads

local QUESTIONS = {
  group = {
    sql = "select tid, state, count(*), sum(dur) from states group by tid, state",
    operations = function()
      return states:group({ "tid", "state" }, { "count()", "sum(dur)" })
    end,
  },
  join = {
    sql = "select name, sum(dur) from states join threads using (tid) group by name",
    operations = function()
      return states:join(threads:select("tid", "name"), "tid"):group("name", "sum(dur)")
    end,
  },
  percentile = {
    sql = "select state, p99(dur) from states group by state",
    operations = function()
      return states:group("state", "p99(dur)")
    end,
  },
  sort = {
    sql = "select ts, dur from states order by dur desc",
    operations = function()
      return states:select("ts", "dur"):sort "-dur"
    end,
  },
}

local function answer()
  local ways = QUESTIONS[question]
  if way == "sql" then
    return lutra.sql(ways.sql, { states = states, threads = threads })
  end
  return ways.operations()
end

states:group({}, { "count(dur)", "count(state)" }) -- which makes any deferred column
local start = now()
answer():record()
print(now() - start)
