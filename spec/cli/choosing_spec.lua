-- --where and --having, and the notes that say why an answer is as it is.
local host = require "spec.support.host"

local TRACE = [=[[
{"ph":"M","name":"process_name","pid":1,"args":{"name":"cat"}},
{"ph":"M","name":"process_name","pid":2,"args":{"name":"logcat"}},
{"ph":"X","name":"paint","pid":1,"tid":1,"ts":0,"dur":2000},
{"ph":"X","name":"paint","pid":1,"tid":1,"ts":5000,"dur":2000},
{"ph":"X","name":"-[load]","pid":2,"tid":2,"ts":0,"dur":3500}
]]=]

local OWN = [[
return require("lutra").command {
  summary = "Counts",
  common = { "where", "sort" },
  run = function(trace, options)
    print "ran"
    return trace:narrow(trace.slices, options):group("name", "n = count()"):arranged(options)
  end,
}
]]

local function run(line)
  return host.with_files({ t = TRACE, ["own/scripts/counts.lua"] = OWN }, "lutra " .. line)
end

local function totals(options)
  local result = run("top t --format csv --exact " .. options .. " | cut -d, -f1,3 | tail -n +2")
  return result.out, result.err
end

describe("--where", function()
  it("chooses among the rows that are read, and --having among the answer's", function()
    assert.equal("-[load],3500000\n", (totals "--where 'self > 3ms'"))
    assert.equal("paint,4000000\n-[load],3500000\n", (totals "--having 'self > 3ms'"))
    assert.equal("", (totals "--where 'ts > 1ms' --having 'count > 1'"))
  end)

  it(
    "is --having if it names a column that only the answer has, and says so if it names others too",
    function()
      assert.same({ "paint,4000000\n", "" }, { totals "--where 'count > 1'" })
      assert.matches(
        "all of %-%-where chooses among the answer's rows",
        select(2, totals "--where 'count > 1 and self > 3ms'")
      )
    end
  )

  it(
    "is for the rows if they have the column, though the answer has one of that name too",
    function()
      local events = '[{"ph":"X","name":"f","ts":0,"dur":1,"args":{"count":900,"fd":3}}]'
      local result = host.with_files(
        { t = events },
        "lutra events t f --by fd --where 'count > 100' --format csv"
      )
      assert.equal("fd,count\n3,1\n", result.out)
    end
  )

  it("knows the names that --by gives", function()
    assert.equal("p,4000000\n", (totals [[--by 'k = sub(name, 1, 1)' --where 'k == "p"']]))
  end)

  it("runs a command once", function()
    assert.equal("ran\nname,n\npaint,2\n", run("counts t --where 'n > 1' --format csv").out)
  end)
end)

describe("a message says", function()
  for line, said in pairs {
    ["top t --where 'dur > 16'"] = "give a time its unit, as in 16ms",
    ["top t --where 'dur > 1s'"] = "no rows are left after --where",
    ["top t --where 'name == paint'"] = "text goes in quotes",
    ["top t --process cat"] = "--process cat takes cat, logcat",
    ["diff t t --process nosuch"] = "--process nosuch matches none",
    ["top t --format csv"] = "has got a ' in front",
    ["sql t 'select 0.5 union all select 9007199254740993'"] = "have lost their last digits",
    ["ascend-ops t"] = "try lutra top --kernels",
    ["table t slices --where 'pid == 1'"] = "in these rows it is called 'process'",
  } do
    it(said, function()
      assert.matches(said, run(line).err, 1, true)
    end)
  end

  it(
    "that SQL takes a large unsigned value for negative, but only where a query works on it",
    function()
      local function err_of(query)
        local code =
          "local b = lutra.builder { 'u:uint' } b:add(-1) print(#lutra.sql('%s', { t = b:finish() }))"
        return host.run("-e", code:format(query)).err
      end
      assert.matches("takes for negative", err_of "select u from t where u > 1")
      assert.equal("", err_of "select u from t")
    end
  )
end)
