-- Copies that users made with the last release, which come from the project's history.
local host = require "spec.support.host"

local RELEASE = "2a93335"

local DEMO, POCL = host.quote(host.sample "demo.ftrace"), host.quote(host.sample "pocl/copy.txt")
local JOB = host.quote(host.sample "ascend/all_kinds")

-- Runs shell text with the release's copies of these files or folders on the search path.
local function with_copies(paths, text)
  local folder = host.folder()
  local unpacked = host.shell(
    ("git -C %s archive %s %s | tar -x --transform 's|^lua/lutra/||'"):format(
      host.quote(host.root),
      RELEASE,
      paths
    ),
    folder
  )
  assert.equal("", unpacked.err)
  return host.shell(("export LUTRA_PATH=%s\n%s"):format(host.quote(folder), text))
end

local function edit(path, script)
  return ('sed -i %s "$LUTRA_PATH/%s"\n'):format(host.quote(script), path)
end

describe("a copy from the last release", function()
  if host.shell(("git cat-file -e %s"):format(RELEASE), host.root).status ~= 0 then
    pending "cannot be made without the project's history"
    return
  end

  local EVERYTHING = ([[
    demo=%s
    for command in latency top 'ffrt -o out' 'ffrt-tasks --show labels --format csv'; do lutra $command "$demo" || exit; done
    lutra export "$demo" -o - | lutra sql - 'select ts, dur, phase, name, category, process, track from events'
    lutra threads "$demo" --format csv --top 0 | cut -d, -f1-7
    lutra cpus "$demo" --format csv | cut -d, -f1-6
    lutra why "$demo" --format csv --top 0 | grep -v '^runnable' | cut -d, -f1-6
    lutra ffrt %s -o joined && cat out/* joined/trace_refine.ftrace
    lutra pocl %s -o - && lutra pocl-commands %s --format csv
    lutra table %s switches && lutra devices %s --by step --format csv | cut -d, -f1,2,6
    lutra ascend %s --mhz 100 -o - && lutra table %s runs --mhz 100
    lutra report %s -o - | grep -Eo '<h2>(Overview|Use over time|Task waits|Hot slices|Threads|Wake-up latency)'
  ]]):format(
    DEMO,
    "-p 500 " .. host.quote(host.sample "ftrace/19_joined_lines.ftrace"),
    POCL,
    POCL,
    host.quote(host.sample "pocl/sched_switch.txt"),
    host.quote(host.sample "chrome/rank0.json"),
    JOB,
    JOB,
    DEMO
  )
  local expected = host.shell(EVERYTHING)

  for _, paths in ipairs {
    "scripts/top.lua scripts/threads.lua scripts/latency.lua scripts/why.lua scripts/ffrt.lua",
    "lua/lutra/layouts",
    "lua/lutra/layouts/report",
    "lua/lutra/models/markers.lua",
    "lua/lutra/formats/ftrace/events.lua lua/lutra/formats/recorded/fields.lua lua/lutra/formats/common/tracepoints.lua",
    "lua/lutra/formats/chrome/producers.lua",
  } do
    it("of " .. paths .. " gives the same answers", function()
      assert.matches("Task waits", expected.out)
      assert.same(expected, with_copies(paths, EVERYTHING))
    end)
  end

  for path, case in pairs {
    ["formats/ftrace/ffrt.lua"] = {
      's/"^ffrtwk"/"^gallery"/',
      "ffrt -o out " .. DEMO,
      "; 1 worker among",
    },
    ["formats/pocl/phases.lua"] = {
      '/pocl_trace:copy_buffer"/d',
      "summary " .. POCL,
      "does not list",
    },
    ["formats/utrace/drivers.lua"] = {
      's/work = { "draw.[*]", /work = { /',
      "sql "
        .. host.quote(host.sample "utrace/basic.csv")
        .. [[ "select distinct role from ranges where name = 'draw'"]],
      "other",
    },
    ["layouts/report/pictures.lua"] = {
      "s/Task waits/My waits/",
      "report -o - " .. DEMO,
      "<h2>My waits",
    },
  } do
    it("of " .. path .. " takes effect", function()
      assert.is_nil(host.shell("lutra " .. case[2]).out:find(case[3]))
      assert.matches(
        case[3],
        with_copies("lua/lutra/" .. path, edit(path, case[1]) .. "lutra " .. case[2]).out
      )
    end)
  end

  it("that requires a file which is gone gives way to the bundled one, with a warning", function()
    local result = with_copies("lua/lutra/formats/ftrace/tables.lua", "lutra top " .. DEMO)
    assert.same({ 0, host.shell("lutra top " .. DEMO).out }, { result.status, result.out })
    assert.matches(
      "ftrace/tables.lua is not loaded, because it requires formats/common/idle",
      result.err
    )
  end)
end)
