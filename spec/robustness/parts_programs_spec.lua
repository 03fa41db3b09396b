-- Parts and disguises of programs' and devices' captures, against the whole. spec/support/parts has the rules.
local ascend = require "spec.support.ascend_ranks"
local databases = require "spec.support.databases"
local host = require "spec.support.host"
local job = require "spec.support.parts.job"
local lutra = require "lutra"
local parts = require "spec.support.parts.compare"

local function capture(...)
  parts.declare({ it = it, pending = pending }, ...)
end

local function job_with(slow_rank)
  return {
    ranks = 4,
    steps = 40,
    compute = function(rank, step)
      return 500 + (7 * rank + 13 * step) % 40 + (rank == slow_rank and 300 or 0)
    end,
  }
end

local function simulated(disguise)
  return job.write(job_with(2), disguise)[1]
end

local function disguised_json(text, disguise)
  local shifted = text:gsub('("ts": ?)(%d+)', function(key, digits)
    return key .. digits + (disguise.shift or 0) // 1000
  end)
  return (
    shifted:gsub('("tid": ?)(%d+)', function(key, digits)
      return key .. (disguise.id and 7 * digits + 1 or digits)
    end)
  )
end

local function disguised_csv(text, disguise)
  return (
    text:gsub("(\n%d+,%d+,)(%d+)", function(start, digits)
      return start .. (digits == "0" and 0 or digits + (disguise.shift or 0))
    end)
  )
end

local function disguised_nsys(bytes, disguise)
  local path, updates = host.file(bytes), {}
  local db, shift = lutra.sqlite(lutra.source_of(bytes)), disguise.shift or 0
  local step = disguise.id and 5000 or 0
  local added = {
    start = shift,
    ["end"] = shift,
    pid = step,
    globalPid = step << 24,
    globalTid = (step << 24) + step,
  }
  for _, name in ipairs(db:tables()) do
    for _, column in ipairs(db:columns(name)) do
      if added[column] then
        table.insert(
          updates,
          ('update %s set "%s" = "%s" + %d;'):format(name, column, column, added[column])
        )
      end
    end
  end
  return host.read(databases.made(table.concat(updates), path))
end

local function paje(name)
  return function(disguise)
    local seconds = (disguise and disguise.shift or 0) // 1000000000
    local text = host.read(host.sample("paje/" .. name .. ".paje"))
    return host.file((text:gsub("(\n%d+ )0%.", "%1" .. seconds .. ".")))
  end
end

describe("a capture of a program:", function()
  capture("simulated PyTorch", "chrome", simulated)
  capture(
    "torch_rank0",
    "chrome",
    parts.shared("chrome/corpus/torch_rank0.json.zst", disguised_json)
  )
  capture("ascend_torch_npu", "chrome", parts.shared "chrome/corpus/ascend_torch_npu.json.zst")
  for _, name in ipairs { "nsys_2gpu", "nsys_sched" } do
    capture(
      name,
      "sqlite",
      parts.shared(("profilers/corpus/%s.sqlite.zst"):format(name), disguised_nsys)
    )
  end
  capture("cmake", "chrome", parts.shared("chrome/corpus/cmake.json.zst", disguised_json))
  capture("chrome_scroll", "track_events", parts.shared "perfetto/corpus/chrome_scroll.pftrace.zst")
  capture("ust23_functions", "ctf_unindexed", parts.shared "ctf/corpus/ust23_functions.ctf.tar.zst")
  capture("PoCL's CTF", "ctf", parts.shared "pocl/corpus/big.ctf.tar.zst")
  capture("PoCL's text", "lines", parts.shared "pocl/corpus/remote.txt")
  capture("PoCL's log", "lines", parts.shared "pocl/corpus/text_v3.1.log")
  capture("anv26_overlap", "lines", parts.shared("utrace/corpus/anv26_overlap.csv", disguised_csv))
  capture("a simulated Ascend database", "ascend_database", function(disguise)
    return ascend.database(host.folder(), 0, { steps = 200, disguise = disguise })
  end)
  capture("ascend_db", "ascend_database", parts.shared "profilers/corpus/ascend_db.tar.zst")
  capture("simulated Ascend summaries", "ascend_summaries", function()
    return ascend.kernels(ascend.collectives(host.folder(), 0, 40), 0, 40)
  end, true)
  capture("widedeep_job", "ascend", parts.shared "ascend/corpus/widedeep_job")
  capture("SimGrid's Paje", "paje", paje "plain")
  capture("SimGrid's Paje with internals", "paje", paje "full")
end)

describe("the straggler of a job", function()
  local function named(paths)
    local rows = lutra.open(paths[1]):run("devices", { table.unpack(paths, 2) })
    return rows:where("straggler"):values "rank", rows:notes()[1]
  end

  local function check(paths, wanted)
    assert.same(wanted, (named(paths)))
    for dropped = 1, #paths do
      local rest = { table.unpack(paths) }
      table.remove(rest, dropped)
      local ranks, note = named(rest)
      assert.same({}, ranks)
      assert.matches("1 of the job's 4 ranks is missing", note)
      local bytes = host.read(paths[dropped])
      table.insert(rest, host.file(bytes:sub(1, #bytes * 4 // 5)))
      local is_answered, found = pcall(named, rest)
      assert.is_true(not is_answered or #found == 0)
    end
  end

  it("is named only from all its ranks, whole #warns", function()
    check(job.write(job_with(2)), { 2 })
    check(job.write(job_with(nil)), {})
  end)

  it("does not depend on the ranks' clocks or ids", function()
    local function other_id(id)
      return 9000 - id
    end
    assert.same({ 2 }, (named(job.write(job_with(2), { shift = 5000000000, id = other_id }))))
  end)

  local archive = host.shared "profilers/corpus/torch_jobs.tar.zst";
  (archive and it or pending)(
    "is the rank that sleeps in a real job, and none in an even one #warns",
    function()
      local folder = require("spec.support.ctf").unpacked(archive)
      check(lutra.files(folder .. "/slow"), { 2 })
      check(lutra.files(folder .. "/even"), {})
    end
  )
end)

describe("an MPI trace that lacks a rank's actions", function()
  it("does not count that rank as recorded, and does not pass for sound #warns", function()
    local folder = host.folder()
    assert(os.execute(("cp -r %s/. %s"):format(host.quote(host.sample "simgrid/exchange"), folder)))
    local list = folder .. "/list.txt"
    host.write(folder .. "/" .. host.read(list):match "\n(%S+)", "")
    assert.same({ 1 }, lutra.open(list).coverage:where("not recorded"):values "rank")
    assert.not_matches("No damage", host.run("summary", list).out)
  end)
end)
