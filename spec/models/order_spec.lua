-- Order is time, and a warning reaches every command that it bears on.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local regroup = require "spec.support.regroup"

local DEMO = host.read(host.sample "demo.ftrace")

local function expect_same_tables(text, warnings)
  local in_time, by_cpu = regroup(text)
  assert.is_true(#in_time == #by_cpu and in_time ~= by_cpu)
  local first, second = lutra.open(host.file(in_time)), lutra.open(host.file(by_cpu))
  assert.is_true(#first.states > 200 and #first.slices > 50 and #first.tasks > 20)
  for _, name in ipairs(first:tables()) do
    assert.is_true(
      name == "problems" or first[name]:render "csv" == second[name]:render "csv",
      name
    )
  end
  assert.same({ warnings, warnings }, { data.problems(first), data.problems(second) })
end

describe("a capture whose lines are grouped by CPU", function()
  it("gives the tables of one in order of time", function()
    expect_same_tables(DEMO, {})
  end)

  it("does so with lost events too", function()
    local count = 0
    local lossy = DEMO:gsub("[^\n]*%[00(%d)%][^\n]*sched_switch[^\n]*\n", function(cpu)
      count = count + 1
      return count % 30 == 0 and ("CPU:%d [LOST 1 EVENTS]\n\0"):format(cpu) or nil
    end)
    -- The kernel prints a loss just before its CPU's next event.
    lossy = lossy:gsub(
      "(CPU:(%d) %[LOST 1 EVENTS%]\n)%z",
      "%1 x-0 [00%2] .... 1.0: cpu_idle: state=1 cpu_id=%2\n"
    )
    expect_same_tables(lossy, { lost_events = 3 })
  end)

  it("gives the files of lutra ffrt, with each counter on its own line", function()
    local in_time, by_cpu = regroup(DEMO)
    local script =
      "lutra ffrt %s -o out && cat out/summary.txt out/task_info.csv && sort out/trace_refine.ftrace"
    local expected = host.shell(script:format(host.quote(host.file(in_time))))
    assert.matches("C|4100|running_task|2", expected.out)
    assert.same(expected, host.shell(script:format(host.quote(host.file(by_cpu)))))
  end)

  local real = host.shared "ftrace/corpus/ohos5_ffrt.ftrace.zst"
  if not real then
    pending "is not tried on a real capture, which is absent"
    return
  end
  it("gives them for a real capture", function()
    expect_same_tables(lutra.source(real):bytes(), {})
  end)
end)

describe("a warning about the lines of ftrace text", function()
  local QUESTIONS = "threads cpus latency why top ffrt-tasks"
  local TABLES =
    "switches sched wakeups states threads markers slices marks counters tasks task_steps task_spans"
  local first_event = DEMO:match "\n( [^\n]*\n)"
  for said, text in pairs {
    ["earlier than the one before on their CPU"] = DEMO .. first_event,
    ["cut short and run into the next"] = DEMO:gsub("7200%.000037[^\n]*\n", "72", 1),
    ["the kernel lost"] = DEMO .. "CPU:0 [LOST 2 EVENTS]\n",
    ["unreadable lines"] = DEMO .. "?\n",
  } do
    it("is given by every command and table: " .. said, function()
      local folder = host.file(text):match "^(.*)/"
      local result = host.shell(
        ("for c in %s; do lutra $c trace; done; for t in %s; do lutra table trace $t; done"):format(
          QUESTIONS,
          TABLES
        ),
        folder
      )
      assert.equal(6 + 12, select(2, result.err:gsub(said, "")), result.err)
    end)
  end

  it("is given for a missing step by every table of tasks", function()
    local text = host.read(host.sample "ftrace/01_ffrt40.ftrace"):gsub("[^\n]*H:B 7\n", "")
    for _, name in ipairs { "tasks", "task_steps", "task_spans" } do
      assert.matches("cannot follow the one before", host.run("table", host.file(text), name).err)
    end
  end)
end)
