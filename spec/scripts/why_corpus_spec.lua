-- Answers on real captures, which are not part of the project. The values are read off their lines.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local corpus = host.shared "ftrace/corpus"

describe("on real captures", function()
  if not corpus then
    pending "needs the shared folder"
    return
  end
  local phone = lutra.open(corpus .. "/ohos5_ffrt.ftrace.zst")

  it("a binder call's time is mostly its server's, on one CPU", function()
    local call = phone.binder:where "client == 2858 and ts == 2506.266304s"
    assert.same({ { 33829000, 2564 } }, data.rows(call, "dur", "server"))
    local steps = phone:run("why", { 2858, at = "2506.266304", chain = true })
    local most = steps:rank({ "tid", "state", "cpu" }, "dur"):record()
    assert.same({ 2564, "running", 3, true }, { most.tid, most.state, most.cpu, most.share > 90 })
    assert.equal(33829000, steps:value "sum(dur)")
  end)

  it("epoll is sleep", function()
    local first = phone:run("top", { states = true }):record()
    assert.same({ "epoll", true }, { first.name, first.sleeping > 0.99 * first.total })
  end)

  it("a wait is on the CPU that the wake-up names, and an S sleep may be for IO", function()
    local waits = phone:run("why", { 7311, from = "2506.746191", to = "2506.754365" })
    local busy = waits:where("other_tid > 0"):group({ "cpu", "moved_to" }, "time = sum(total)")
    assert.same({ { 0, 4, 8174000 } }, data.rows(busy))
    local sleep = phone:run("why", { 596, from = "2505.804139", to = "2505.806115" })
    assert.same({ { "IO wait in sync_buffer_read_wi", 1 } }, data.rows(sleep, "cause", "io_wait"))
    assert.equal(629, (phone:run("cpus"):get("busy_frequency", 5) + 500) // 1000)
  end)

  it("an old launcher has two late frames", function()
    local frames =
      lutra.open(corpus .. "/systrace_legacy.html.zst"):run("frames", { process = 655 })
    assert.same({ { 181, 2 } }, data.rows(frames, "frames", "late"))
  end)

  it("tasks wait longest for their dependencies", function()
    local trace = lutra.open(corpus .. "/ffrt40_markers.ftrace")
    local first = trace:run("ffrt-tasks", { show = "reasons" }):rank("reason", "blocked"):record()
    assert.same({ "dep", 4815 }, { first.reason, first.total // 100000 })
  end)
end)
