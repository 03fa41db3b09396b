-- Operations on tables, and SQL.
local define = require("spec.bench.races.list").define
local host = require "spec.support.host"
local inputs = require "spec.bench.inputs"

-- The operations in time. Each process makes its two tables first, and times only the operation.
for _, order in ipairs { "shuffled", "ordered" } do
  define("time-" .. order, function()
    local function contender(name, work, rows)
      local script = host.quote(host.root .. "/spec/bench/time.lua")
      return {
        name,
        ("lutra %s %s %d %s"):format(script, work, rows, order),
        prints_its_time = true,
      }
    end
    return {
      contender("sort both, 5 million rows each", "sort", 5000000),
      contender("intersect", "intersect", 5000000),
      contender("asof", "asof", 5000000),
      contender("asof, with a thousandth of the rows on the right", "asof-few", 5000000),
      contender("intersect, a tenth of the rows", "intersect", 500000),
      contender("asof, a tenth of the rows", "asof", 500000),
    }
  end)
end

-- `if` beside the `and` and `or` that say the same. A and B stand for the branches.
local BRANCHES = {
  { "then", "c and A", "if c then A end" },
  { "else", "c and A or B", "if c then A else B end" },
  {
    "elseif",
    "n == 0 and A or n == 1 and B or n == 2 and A or B",
    "if n == 0 then A elseif n == 1 then B elseif n == 2 then A else B end",
  },
}

for _, form in ipairs(BRANCHES) do
  for _, kind in ipairs { "narrow", "wide", "symbol" } do
    define(("if-%s-%s"):format(form[1], kind), function()
      local function contender(text)
        local script = host.quote(host.root .. "/spec/bench/branches.lua")
        local expression = text:gsub("%u", { A = kind, B = "other_" .. kind })
        return {
          text,
          ("lutra --jobs 1 %s %s"):format(script, host.quote(expression)),
          prints_its_time = true,
        }
      end
      return { contender(form[2]), contender(form[3]) }
    end)
  end
end

-- The same question as operations and as SQL, on the states of made-up ftrace text.
for _, question in ipairs { "group", "join", "percentile", "sort" } do
  define("sql-" .. question, function(folder, megabytes)
    inputs.generate("ftrace", folder .. "/in", megabytes or 100)
    local function contender(name)
      local script = host.quote(host.root .. "/spec/bench/sql.lua")
      return {
        name,
        ("lutra --jobs 1 %s in %s %s"):format(script, question, name),
        prints_its_time = true,
      }
    end
    return { contender "operations", contender "sql" }
  end)
end
