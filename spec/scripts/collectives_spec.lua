local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local torch = require "spec.support.torch"

local N = data.NULL

local function run(profiles, options)
  local trace = lutra.open(torch.job(profiles))
  local rows = trace:run("collectives", options)
  assert.same({}, data.problems(trace))
  return rows
end

local function rank_of(rank, size)
  return torch.profile(rank, size):step(1, 0, 1000)
end

-- Four ranks reduce 10,000 floats. Rank 3 comes 300 us after the others, and all end 20 us later.
local function late_job()
  local profiles = {}
  for rank = 0, 3 do
    local start = rank == 3 and 400 or 100
    profiles[rank + 1] = rank_of(rank, 4):collective("allreduce", start, 420 - start, "0", 4, 10000)
  end
  return profiles
end

describe("lutra collectives", function()
  it("splits a collective into wait and transfer, and gives its bandwidths", function()
    assert.same(
      { { "allreduce", 4, 40000, 1, 20000, 900000, 3, 2, 1 } },
      data.rows(run(late_job()):drop "total")
    )
  end)

  it("names the rank that came last", function()
    assert.same(
      { { 0, 300, false }, { 1, 300, false }, { 2, 300, false }, { 3, 0, true } },
      data.rows(run(late_job(), { by = "rank" }), "rank", "wait // 1000", "straggler")
    )
    assert.equal(3, run(late_job(), { by = "call" }):get "last_rank")
  end)

  it("matches all ranks, whichever are chosen", function()
    local rows = run(late_job(), { by = "rank", where = "rank == 1" })
    assert.same({ { 1, 300000 } }, data.rows(rows, "rank", "wait"))
    assert.is_true(
      run(late_job(), { by = "rank", where = "rank == 3 and op == 'allreduce'" }):get "straggler"
    )
    assert.equal(900000, run(late_job(), { from = "100us", to = "110us" }):get "wait")
  end)

  it("says that the figures are bounds if ranks are missing", function()
    local rows = run { table.unpack(late_job(), 1, 2) }
    assert.same({ { 320000, 0 } }, data.rows(rows, "transfer", "complete"))
    assert.matches("2 of the job's 4 ranks are missing", table.concat(rows:notes()))
  end)

  it("gives no wait to a broadcast, and does not count sends in a group's order", function()
    local first = rank_of(0, 2)
      :collective("send", 50, 10, "0", 2, 1)
      :collective("send", 70, 10, "0", 2, 1)
      :collective("_allgather_base", 100, 50, "0", 2, 100)
      :collective("broadcast", 200, 40, "0", 2, 1)
    local second = rank_of(1, 2)
      :collective("_allgather_base", 140, 10, "0", 2, 100)
      :collective("broadcast", 230, 10, "0", 2, 1)
    assert.same(
      { { "allgather", 1, 40000, 0.02 }, { "broadcast", 1, N, N }, { "send", 2, N, N } },
      data.rows(run { first, second }, "op", "count", "wait", "bus_bandwidth")
    )
  end)

  it("refuses a match whose operations differ, and says so", function()
    local rows = run {
      rank_of(0, 2):collective("allreduce", 100, 50, "0", 2, 1),
      rank_of(1, 2):collective("barrier", 100, 10, "0", 2, 1),
    }
    assert.equal(0, #rows)
    assert.matches("ranks differ in their operations.*: 2, which take 60.000 us", rows:notes()[1])
  end)

  it("matches nothing in a group whose sizes show that the ranks' orders differ", function()
    local function with_sizes(rank, ...)
      local profile = torch.profile(rank, 2)
      for index, elements in ipairs { ... } do
        profile:collective("allreduce", 100 * index, 50, "0", 2, elements)
      end
      return profile
    end
    local job = { with_sizes(0, 1, 2, 2), with_sizes(1, 2, 2, 1) }
    assert.equal(0, #run(job))
    assert.same({ [4] = 2, [8] = 4 }, data.map(run(job, { by = "unmatched" }), "bytes", "count"))
  end)

  it("does not take a pipeline's waiting stage for the straggler", function()
    local waiting = rank_of(0, 2)
      :collective("recv", 100, 700, "0", 2, 1)
      :collective("allreduce", 900, 10, "0", 2, 1)
    local busy = rank_of(1, 2):kernel("gemm", 100, 590, { launch = 90 })
    busy:collective("send", 690, 10, "0", 2, 1):collective("allreduce", 700, 210, "0", 2, 1)
    local rows = run({ waiting, busy }, { by = "rank" })
    assert.same({ false, false }, rows:values "straggler")
    assert.matches(
      "rank 0 waits least in collectives, but spends that time in sends",
      rows:notes()[1]
    )
  end)

  it("finds the cause of a straggler that lies before its first launch", function()
    local job = late_job()
    job[4]:slice("python_function", "load", 10, 380)
    local out = host.run("summary", torch.job(job)).out
    assert.matches('Before its first launch, rank 3 spends 300.000 us more .* in "load"', out)
  end)

  it("says in the findings that a rank is missing", function()
    local out = host.run("summary", torch.job { table.unpack(late_job(), 1, 3) }).out
    assert.matches("%* No straggler is named: 1 of the job's 4 ranks is missing", out)
  end)

  it("matches nothing in the files of two jobs", function()
    local result = host.run("collectives", late_job()[1]:path(), late_job()[1]:path())
    assert.matches("No collective is matched, since rank 0 is given twice", result.out)
  end)

  it("refuses a trace with no communication", function()
    local result = host.run("collectives", torch.profile():kernel("a", 1, 1):path())
    assert.same({ 1, "" }, { result.status, result.out })
    assert.matches("has no kernel that is known to be a collective", result.err)
  end)
end)
