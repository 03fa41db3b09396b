-- Interrupt handlers and priorities in `cpus`, `why`, `latency` and the findings. Times are microseconds from 500 s.
local asking = require "spec.support.asking"
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local NULL, in_us = data.NULL, asking.in_us

local FORMS = {
  switch = "sched_switch: prev_comm=t%1 prev_pid=%1 prev_prio=%2 prev_state=%3 ==> next_comm=t%4 next_pid=%4 next_prio=%5",
  wake = "sched_wakeup: comm=t%1 pid=%1 prio=%2 target_cpu=000",
  ["hard+"] = "irq_handler_entry: irq=%1 name=%2",
  ["hard-"] = "irq_handler_exit: irq=%1 ret=handled",
  ["soft+"] = "softirq_entry: vec=%1 [action=X]",
  ["soft-"] = "softirq_exit: vec=%1 [action=X]",
  ["timer+"] = "local_timer_entry: vector=236",
  ["timer-"] = "local_timer_exit: vector=236",
}

-- Each line is "MICROSECONDS TID CONTEXT FORM VALUES", on CPU 0. The context is the kernel's flag: ".", "s", "h" or "H".
local function text_of(lines)
  local text = lines:gsub("(%d+) (%d) (%S) (%S+)([^\n]*)", function(us, tid, context, form, rest)
    local values = {}
    for value in rest:gmatch "%S+" do
      values[tostring(#values + 1)], values[#values + 1] = value, value
    end
    local event = FORMS[form]:gsub("%%(%d)", values)
    return ("t%s-%s [000] d.%s1 500.%06d: %s"):format(tid, tid, context, us, event)
  end)
  return text
end

local function open(lines)
  return lutra.open(host.file(text_of(lines)))
end

-- The network interrupts a softirq that wakes thread 1. Thread 1 is paused by the disk, and preempted by thread 2.
local BUSY = [[
0 1 . switch 1 120 S 0 120
100 0 s soft+ 4
110 0 H hard+ 9 net
130 0 H hard- 9
140 0 s wake 1 120
200 0 s soft- 4
205 0 . switch 0 120 R 1 120
220 1 h hard+ 7 disk
230 1 h wake 2 98
250 1 h hard- 7
260 1 . switch 1 120 R 2 98
270 2 s soft+ 1
275 2 s soft- 1
300 2 . switch 2 98 S 1 110
310 1 . switch 1 110 S 0 120
]]

local function without(pattern)
  return (BUSY:gsub(pattern, ""))
end

describe("why's count of a handler", function()
  it("is how often the handler ran, even within one state", function()
    local trace = open [[
0 0 . switch 0 120 R 1 120
10 1 h hard+ 7 disk
12 1 h hard- 7
20 1 h hard+ 7 disk
22 1 h hard- 7
30 1 . switch 1 120 R 2 120
40 2 h hard+ 7 disk
41 2 h hard- 7
50 2 h hard+ 7 disk
51 2 h hard- 7
60 2 h hard+ 7 disk
61 2 h hard- 7
70 2 . switch 2 120 S 1 120
]]
    assert.same({
      { "behind interrupt disk", 3, 3 },
      { "behind t2 (2)", 37, 1 },
      { "on CPU 0", 26, 1 },
      { "paused by interrupt disk", 4, 2 },
    }, in_us(trace:run("why", { "1" }):sort "cause", "cause", "total", "count"))
  end)
end)

local TIMES = { "busy", "irq", "softirq", "idle", "not_traced" }

local function times(trace, options)
  return in_us(trace:run("cpus", options), table.unpack(TIMES))
end

describe("cpus", function()
  it("counts each instant once: for a thread, a handler or idle", function()
    assert.same({ { 25 + 35 + 10, 20 + 30, 80 + 5, 105, 0 } }, times(open(BUSY)))
    assert.same({ { 0, 10, 20, 0, 0 } }, times(open(BUSY), { from = "+120us", to = "+150us" }))
    assert.equal(100, open(BUSY):run("cpus", { from = "+120us", to = "+150us" }):get "use")
    assert.same(
      { { 0, 20, 80, 100, 0 }, { 70, 30, 5, 5, 0 } },
      times(open(BUSY), { every = "200us" })
    )
  end)

  it("has null for a kind of handler that was not recorded", function()
    assert.same({ { 75, 50, NULL, 185, 0 } }, times(open(without "[^\n]*soft[^\n]*\n")))
    assert.same({ { 105, NULL, NULL, 205, 0 } }, times(open(without "[^\n]*[tdr][+-][^\n]*\n")))
    assert.same({ { 105, NULL, NULL, 205, 0 } }, times(open(without "[^\n]*%-[^\n]*\n")))
  end)

  it("counts only the chosen threads as use", function()
    local rows = open(BUSY):run("cpus", { thread = "2" })
    assert.near(100 * 35 / 310, rows:get "use", 1e-9)
  end)

  it("lists the handlers by their own time", function()
    assert.same(
      { { "BLOCK", 1, 80, 80 }, { "disk", 1, 30, 30 }, { "net", 1, 20, 20 }, { "TIMER", 1, 5, 5 } },
      in_us(open(BUSY):run("cpus", { by = "handler" }), "name", "count", "total", "max")
    )
    local soft = open(BUSY):run("cpus", { by = "handler", where = "kind == 'soft'" })
    assert.same({ { 80 }, { 5 } }, in_us(soft, "total"))
    local result =
      host.run("cpus", host.file(text_of(without "[^\n]*[+-][^\n]*\n")), "--by", "handler")
    assert.matches("has no interrupt handlers; record", result.err)
  end)

  it("gives no length to a handler whose end was lost", function()
    local trace =
      open((without("250 1 h hard%- 7\n"):gsub("275 2 s soft%- 1\n", "%0280 2 h hard- 7\n")))
    local rows = trace:run("cpus", { by = "handler" })
    assert.same({ "BLOCK", "net", "TIMER" }, rows:values "name")
    assert.same({ "Runs of handlers whose end is unknown are left out: 1." }, rows:notes())
  end)

  it("counts x86's timer as a hard interrupt", function()
    local trace = open((BUSY:gsub("100 0 s", "10 0 h timer+\n17 0 h timer-\n%0")))
    assert.same({ 10, 7, 0, "hard", 236, "local_timer" }, in_us(trace.irqs)[1])
    assert.same({ { 70, 57, 85, 98, 0 } }, times(trace))
  end)
end)

describe("why", function()
  it("names the handlers that wake, delay and pause a thread, and the priorities", function()
    local rows = open(BUSY):run("why", { "1", top = 0 }):sort("state", "cause")
    assert.same({
      { "runnable", "behind softirq BLOCK", 60, NULL, NULL },
      { "runnable", "behind softirq TIMER", 5, NULL, NULL },
      { "runnable", "behind t2 (2)", 35, 120, 98 },
      { "runnable", "for an idle CPU to start it", 5, NULL, NULL },
      { "running", "on CPU 0", 35, NULL, NULL },
      { "running", "paused by interrupt disk", 30, NULL, NULL },
      { "sleeping", "woken by softirq BLOCK", 140, NULL, NULL },
    }, in_us(rows, "state", "cause", "total", "prio", "other_prio"))
  end)

  it("does the same along the chain", function()
    assert.same({
      { 0, 140, "woken by softirq BLOCK" },
      { 140, 60, "behind softirq BLOCK" },
      { 200, 5, "for an idle CPU to start it" },
      { 205, 15, NULL },
      { 220, 30, "paused by interrupt disk" },
      { 250, 10, NULL },
      { 260, 10, "behind t2 (2)" },
      { 270, 5, "behind softirq TIMER" },
      { 275, 25, "behind t2 (2)" },
      { 300, 10, NULL },
    }, in_us(open(BUSY):run("why", { "1", chain = true }), "ts", "dur", "cause"))
  end)

  it("puts priorities in words, on Linux's scale or on HarmonyOS's", function()
    local text = text_of(BUSY)
    local linux = "that thread has real-time priority (98), the waiting one normal priority (120)"
    assert.truthy(host.run("why", host.file(text), "1").out:find(linux, 1, true))
    assert.truthy(host.run("why", host.file(text), "1", "--chain").out:find(linux, 1, true))
    text = text
      :gsub("comm=t0", "comm=tppmgr-idle-0")
      :gsub("prio=120", "prio=20")
      :gsub("prio=98", "prio=150")
    local harmony = "that thread has real-time priority (150), the waiting one normal priority (20)"
    assert.truthy(host.run("why", host.file(text), "1").out:find(harmony, 1, true))
  end)

  it("does not blame a softirq for a wake-up from an unrecorded interrupt inside it", function()
    local trace = open((BUSY:gsub("140 0 s", "140 0 H")))
    assert.same({ { NULL }, { "interrupt disk" } }, data.rows(trace.wakeups, "handler"))
    assert.equal("woken by an interrupt", trace:run("why", { "1" }):get "cause")
  end)

  it("finds the waking handler when the clock cannot tell the events apart", function()
    local trace =
      open((BUSY:gsub("200 0 s soft%- 4", "140 0 s soft- 4\n140 0 s soft+ 9\n200 0 s soft- 9")))
    assert.equal("softirq BLOCK", trace.wakeups:get "handler")
  end)

  it("does not say that a softirq pauses ksoftirqd", function()
    local trace = lutra.open(host.file((text_of(BUSY):gsub("t2", "ksoftirqd/0"))))
    local rows = trace:run("why", { "2" }):where "state == 'running' and handler"
    assert.same({ { "in softirq TIMER", 5 } }, in_us(rows, "cause", "total"))
  end)
end)

describe("latency", function()
  it("gives each wait its waker and its main cause", function()
    assert.same(
      {
        { 65, 1, 120, "softirq BLOCK", "behind softirq BLOCK", 60 },
        { 30, 2, 98, "interrupt disk", "behind interrupt disk", 20 },
      },
      in_us(
        open(BUSY):run("latency", { each = true }),
        "dur",
        "tid",
        "prio",
        "woken_by",
        "cause",
        "cause_dur"
      )
    )
  end)

  it("lists the longest waits under the threads", function()
    local out = host.run("latency", host.file(text_of(without "[^\n]*hard[^\n]*\n"))).out
    local words =
      "behind t1 (1); that thread has normal priority (120), the waiting one real-time priority (98)"
    assert.truthy(out:match("The longest waits\n.*"):find(words, 1, true))
  end)
end)

describe("states", function()
  it("have the priority of the event that starts each", function()
    local states = open((BUSY:gsub("wake 1 120", "wake 1 115"))).states
    assert.same({ 120, 115, 120, 120, 110, 110 }, states:where("tid == 1"):values "prio")
    assert.same({ 98, 98, 98 }, states:where("tid == 2"):values "prio")
  end)
end)

describe("the findings and the report", function()
  it("lead with the handlers only if they outweigh the threads", function()
    local path = host.file(text_of(BUSY))
    assert.equal(
      "* Interrupt handlers ran for 135.000 us, which is more than the 70.000 us of all threads. "
        .. "The softirq BLOCK took the most: 80.000 us in 1 run.",
      host.run("summary", path).out:match "^[^\n]*"
    )
    local calm = host.file(text_of(without "[^\n]*soft[^\n]*\n"))
    assert.not_matches("Interrupt handlers ran", host.run("summary", calm).out)
  end)

  it("leave the handlers' time out of the busiest thread's, as `cpus` does", function()
    -- Thread 1 has the CPU for 95 us, 30 of them in the disk's handler. Thread 2 has it for 40 and 5.
    local longer = BUSY:gsub("\n310 ", "\n340 ")
    assert.matches(
      "ran the most was t1 (1): 65.000 us, or 65.0% of all running time. "
        .. "Interrupt handlers had its CPU for another 30.000 us.",
      host.run("summary", host.file(text_of(longer))).out,
      1,
      true
    )
  end)

  it("draw the handlers as busy", function()
    local page = host.run("report", "-o", "-", host.file(text_of(BUSY))).out
    assert.matches(">205.000 us<", page:match "Interrupt handlers count as busy.-</section>")
  end)
end)

-- The values were added up from the lines of `trace-cmd report -t`.
describe("a real capture of x86", function()
  local path = host.shared "tracedat/corpus/x86_v7.dat"
  if not path then
    return pending "needs the shared traces"
  end

  local function cause(tid, from, length)
    local rows = lutra.open(path):run("why", { tid, from = from, to = from + length })
    assert.equal(length, rows:value "sum(total)")
    return data.rows(rows:where "handler", "cause", "total")
  end

  it("has each CPU's time in threads, in handlers and idle", function()
    assert.same({
      { 96570964, 37906761, 36590208, 9733623455 },
      { 112306498, 7972769, 6771249, 9778102122 },
      { 125435064, 9637744, 3245196, 9767470661 },
      { 45647409, 4398442, 466271116, 9388853873 },
    }, data.rows(lutra.open(path):run "cpus", "busy", "irq", "softirq", "idle"))
    local first = lutra.open(path):run("cpus", { by = "handler" }):head(1)
    assert.same({ { "TIMER", 454260589 } }, data.rows(first, "name", "total"))
  end)

  it("has the handlers that delay, pause and wake a thread", function()
    assert.same({
      { "behind interrupt ahci[0000:00:0d.0]", 241907 + 378340 + 469137 + 298311 },
      { "behind interrupt snd_intel8x0", 107327 + 79864 + 99347 + 97634 },
    }, cause("118", 11379311684070, 2376059))
    assert.same(
      { { "paused by interrupt ata_piix", 753618 + 237392 }, { "paused by softirq BLOCK", 18336 } },
      cause("58", 11377839225451, 1356426)
    )
    assert.same({ { "woken by softirq BLOCK", 70000 } }, cause("125", 11379311800000, 70000))
  end)
end)
