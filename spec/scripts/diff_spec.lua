-- `diff` between sets of runs, and its metrics and thresholds.
local changes = require "lutra.analyses.diff.changes"
local data = require "spec.support.data"
local gate = require "lutra.analyses.diff.gate"
local host = require "spec.support.host"
local lutra = require "lutra"
local noise = require "lutra.analyses.diff.noise"

local NULL = data.NULL

-- A trace with these names and durations in turn, in microseconds, one each millisecond.
local function run(...)
  local given, events = { ... }, {}
  for index = 1, #given, 2 do
    local form = '{"ph":"X","pid":1,"tid":%d,"name":"%s","ts":%d,"dur":%d}'
    events[#events + 1] = form:format(index, given[index], index // 2 * 1000, given[index + 1])
  end
  return host.file("[" .. table.concat(events, ",") .. "]")
end

local function runs(name, ...)
  local paths = {}
  for index, dur in ipairs { ... } do
    paths[index] = run(name, dur)
  end
  return paths
end

local function diff(before, after, options)
  local words = "lutra diff --before %s --after %s %s"
  return host.shell(
    words:format(table.concat(before, " "), table.concat(after, " "), options or "")
  )
end

local function rows(before, after, options)
  options = options or {}
  options.before, options.after = before, after
  return (require("lutra.cli.command.run").call("diff", nil, options))
end

describe("the rank test", function()
  it("gives the share of all orders that have so few inversions", function()
    for n = 1, 5 do
      for m = 1, 6 do
        local counts, all = {}, 0
        for order = 0, (1 << n + m) - 1 do
          local afters, inversions = 0, 0
          for place = 0, n + m - 1 do
            afters, inversions =
              afters + (order >> place & 1), inversions + (1 - (order >> place & 1)) * afters
          end
          for most = inversions, afters == m and n * m or -1 do
            counts[most] = (counts[most] or 0) + 1
          end
          all = all + (afters == m and 1 or 0)
        end
        for most = 0, n * m do
          assert.equal(counts[most] / all, noise.chances(n, m)(most))
        end
      end
    end
  end)

  it("follows the normal distribution for large sets", function()
    local deviation = math.sqrt(100 * 100 * 201 / 12)
    assert.near(0.00135, noise.chances(100, 100)(math.floor(5000 - 3 * deviation)), 0.0001)
  end)

  it("needs the runs that the manual says", function()
    for count, keys in pairs {
      [3] = 1,
      [4] = 3,
      [5] = 12,
      [6] = 46,
      [7] = 171,
      [8] = 643,
      [9] = 2431,
      [10] = 9237,
    } do
      assert.same({ count, count + 1 }, { noise.runs_needed(keys), noise.runs_needed(keys + 1) })
    end
  end)
end)

describe("the gate, with 8 runs a side, 50 keys and noise of up to 10%", function()
  local TRIALS = 400

  local function side(slowdown)
    local all = {}
    for index = 1, 8 do
      local values = lutra.builder { "name:int", "_value:duration" }
      for key = 1, 50 do
        values:add(
          key,
          math.floor(1e6 * (20 + key) * (key == 7 and slowdown or 1) * (0.9 + 0.2 * math.random()))
        )
      end
      all[index] = { rows = values:finish(), adds_up = true }
    end
    return all
  end

  local function failures(slowdown, limit)
    math.randomseed(23)
    local count, threshold = 0, gate.threshold(limit)
    for _ = 1, TRIALS do
      local found = gate.with_noise(changes.of_sets(side(1), side(slowdown)), 0)
      count = count
        + (
          gate.verdict(found, gate.past(found, threshold, 0):where "beyond_noise", threshold)
            and 1
          or 0
        )
    end
    return count
  end

  it("fails at most 5% of equal pairs", function()
    assert.is_true(failures(1, "5%") <= TRIALS * 0.05)
  end)

  it("catches a 30% slowdown of one key at least 95% of the time", function()
    assert.is_true(failures(1.3, "10%") >= TRIALS * 0.95)
  end)
end)

describe("diff between sets", function()
  local BEFORE, SLOWER = runs("a", 100, 104, 102), runs("a", 130, 139, 131)

  it("gives the medians, the spreads and the counts of runs", function()
    assert.same(
      { { "a", 102000, 131000, 29000, NULL, 4000, 9000, 3, 3, 0.05, true } },
      data.rows(rows(BEFORE, SLOWER):drop "percent")
    )
  end)

  it("fails only on growth that is past the threshold and beyond the noise", function()
    assert.equal(3, diff(BEFORE, SLOWER, "--fail-over 10%").status)
    assert.equal(0, diff(BEFORE, SLOWER, "--fail-over 30%").status)
    assert.equal(0, diff(SLOWER, BEFORE, "--fail-over 10%").status)
    local noisy = diff(BEFORE, runs("a", 130, 101, 140), "--fail-over 10%")
    assert.equal(0, noisy.status)
    assert.matches("the growth may be noise: 1", noisy.out)
  end)

  it("takes equal values for no growth", function()
    assert.equal(1.0, rows(runs("a", 5, 5, 5), runs("a", 5, 5, 5)):get "chance")
  end)

  it("refuses to judge too few runs, but still compares them", function()
    local result = diff({ BEFORE[1], BEFORE[2] }, SLOWER, "--fail-over 10%")
    assert.equal(2, result.status)
    assert.matches("too few .* record 3 on each side", result.err)
    assert.equal(0, diff({ BEFORE[1] }, SLOWER).status)
  end)

  it("counts a run that lacks a key as 0 of a sum, and as no value of a percentile", function()
    local some = { run("a", 10, "b", 50), run("a", 10), run("a", 10) }
    local function of_b(metric)
      return data.rows(
        rows(BEFORE, some, { metric = metric }):where "name == 'b'",
        "before",
        "after",
        "after_runs",
        "status"
      )
    end
    assert.same({ { NULL, 0, 1, "new" } }, of_b "total")
    assert.same({ { NULL, 50000, 1, "new" } }, of_b "p95(dur)")
  end)

  it("fails if it compared nothing, and refuses one side alone", function()
    assert.equal(3, diff(BEFORE, SLOWER, "--fail-over 10% --where 'name == \"typo\"'").status)
    assert.equal(2, host.run("diff", "--before", BEFORE[1]).status)
    assert.equal(2, host.run("diff", BEFORE[1], SLOWER[1], "--after", SLOWER[2]).status)
  end)
end)

describe("diff's", function()
  local A, B = run("a", 100, "a", 300, "a", 200), run("a", 100, "a", 900, "a", 200)

  local function changed(options)
    options.other = options.other or B
    return data.rows(lutra.open(A):run("diff", options), "before", "after")[1]
  end

  it("metric may be any aggregate, and any other expression is summed", function()
    assert.same({ 300000, 900000 }, changed { metric = "p95(dur)" })
    assert.same({ 300000, 900000 }, changed { metric = "p95" })
    assert.same({ 200000, 800000 }, changed { metric = "max(dur) - min(dur)" })
    assert.same({ 700000, 1300000 }, changed { metric = "max(dur, 200us)" })
    assert.matches("%-%-metric .*no column 'dr'", host.run("diff", A, B, "--metric", "p95(dr)").err)
  end)

  it("threshold may be a share, an amount or both", function()
    for limit, status in pairs {
      ["50%"] = 3,
      ["50%,1ms"] = 0,
      ["50%,500us"] = 3,
      ["500us"] = 3,
      ["101,1us"] = 0,
      ["5%,5"] = 2,
      ["1ms,2ms"] = 2,
    } do
      assert.equal(status, host.run("diff", A, B, "--fail-over", limit).status, limit)
    end
    assert.equal(2, host.run("diff", A, B, "--metric", "count", "--fail-over", "1ms").status)
  end)

  it("gate judges only the keys that --where keeps", function()
    local before, after = run("a", 100, "b", 900), run("a", 200, "b", 900)
    assert.equal(
      0,
      host.run("diff", before, after, "--fail-over", "10%", "--where", "before > 500us").status
    )
  end)

  it("--per leaves out a GPU's partial frames, as gpu-top does", function()
    local trace = lutra.open(host.sample "utrace/indirect.csv")
    local each = trace:run(
      "diff",
      { other = trace, per = "frame", table = "work", metric = "own", by = "true" }
    )
    local frames = trace.frames:value "count(not partial)" > 0 and trace.frames:where "not partial"
      or trace.frames
    assert.near(frames:value "mean(busy)", each:get "before", 1)
  end)

  it("--per shows the slowdown that a shorter run hides", function()
    local frame = "Choreographer#doFrame"
    local long, short =
      run(frame, 100, frame, 100, frame, 100, frame, 100), run(frame, 150, frame, 150)
    assert.equal(0, host.run("diff", long, short, "--fail-over", "10%").status)
    assert.equal(3, host.run("diff", long, short, "--fail-over", "10%", "--per", "frame").status)
    local per_frame = lutra.open(long):run("diff", { other = short, per = "frame" })
    assert.same({ { 100000, 150000 } }, data.rows(per_frame, "before", "after"))
    local per_second =
      lutra.open(long):run("diff", { other = short, per = "second", metric = "count" })
    assert.near(4 / 0.0031, per_second:get "before", 1e-6)
  end)

  it("--per counts a device's steps, and refuses what it cannot divide", function()
    local rank = lutra.open(host.sample "chrome/rank0.json")
    local whole, each =
      rank:run("diff", { other = rank }), rank:run("diff", { other = rank, per = "step" })
    assert.near(whole:get "before" / #rank.device_steps:group "step", each:get "before", 1)
    assert.matches("has no frames", host.run("diff", A, B, "--per", "frame").err)
    assert.equal(2, host.run("diff", A, B, "--per", "second", "--metric", "mean").status)
  end)
end)
