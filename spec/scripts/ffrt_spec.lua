-- The ffrt command: its options, and the files that it writes.
local host = require "spec.support.host"

local CLEAN = host.read(host.sample "ftrace/01_ffrt40.ftrace")

describe("lutra ffrt", function()
  local function run(text, options)
    return host.shell(
      ("lutra ffrt -f %s -o out %s && tail -n +1 out/*"):format(
        host.quote(host.file(text)),
        options or ""
      )
    )
  end

  it("reports the tasks of a trace with no switches, and says what is missing", function()
    local result = run((CLEAN:gsub("[^\n]*sched_switch[^\n]*\n", "")))
    assert.matches("decode,7,100.000010,100.000020", result.out, 1, true)
    assert.matches("no sched_switch events, so no thread times; capture with", result.err)
  end)

  it("lists the processes when the one asked for is not there", function()
    local result = run(CLEAN, "-p 9")
    assert.equal(1, result.status)
    assert.matches("has no process 9; these have tasks: 500\n", result.err)
  end)

  it("finds a process in a container by either of its numbers", function()
    local text = CLEAN:gsub("|500|", "|3|")
    for _, option in ipairs { "", "-p 3", "-p 500" } do
      assert.matches(
        "Process 3: 1 task, 1 done; 2 workers among 3 threads",
        run(text, option).out,
        1,
        true
      )
    end
  end)

  it("keeps labels and thread names as text", function()
    local text = CLEAN:gsub("decode", "=a,'b\"")
      :gsub("ffrtwk/CPU%-2%-0", "ffrtwk/../\27[2J")
      :gsub("[^\n]*H:F 7\n", "")
    local out = run(text).out
    assert.matches([["'=a,'b""",7]], out, 1, true)
    assert.matches([[tasks_not_finish:{'=a,\'b"': [7]}]], out, 1, true)
    assert.matches("==> out/ffrtwk_.._", out, 1, true)
    assert.matches('\n"=a,', run(text, "--exact").out, 1, true)
    assert.is_nil(out:match("^(.-)==> out/trace_refine"):find "\27")
  end)

  it("keeps a driver's marker and a traced function as they are", function()
    local function refined(text)
      return run(text).out:match "==> out/trace_refine.ftrace <==\n(.*)"
    end
    for _, body in ipairs { "tracing_mark_write:C|500|layers|5", "schedule <-worker_thread" } do
      local line = "app-500 (500) [000] .... 200.000000: " .. body .. "\n"
      local text, count = refined(CLEAN .. line):gsub(line:gsub("%p", "%%%0"), "")
      assert.same({ 1, refined(CLEAN) }, { count, text })
    end
  end)

  it("refuses an output folder with no name", function()
    assert.equal(2, run(CLEAN, "-o ''").status)
  end)

  it("does not replace its input, and then leaves nothing behind", function()
    local input = host.file(CLEAN, "summary.txt")
    local result = host.run("ffrt", "-f", input, "-o", input:match "^(.*)/")
    assert.equal(1, result.status)
    assert.matches("it is an input", result.err)
    assert.same({ "summary.txt" }, host.list(input:match "^(.*)/"))
    assert.equal(CLEAN, host.read(input))
  end)
end)
