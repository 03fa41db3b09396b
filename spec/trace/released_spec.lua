-- Copies that users made with the first release, which come from the project's history.
local host = require "spec.support.host"

local RELEASE = "2371c82"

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

-- The scripts of that release do not say how many rows they leave out, and its rules overwrite columns.
local function without_notes(result)
  return {
    result.status,
    (result.err:gsub("[^\n]*match overwrites[^\n]*\n", "")),
    (result.out:gsub("These are the first %d+ of[^\n]*\n", "")),
  }
end

describe("a copy from the first release", function()
  if host.shell(("git cat-file -e %s"):format(RELEASE), host.root).status ~= 0 then
    pending "cannot be made without the project's history"
    return
  end

  local EVERYTHING = ([[
    demo=%s
    for command in latency top 'ffrt -o out' 'ffrt-tasks --show labels'; do lutra $command "$demo" || exit; done
    lutra export "$demo" -o - | lutra sql - 'select ts, dur, phase, name, category, process, track from events'
    lutra threads "$demo" --format csv --top 0 | cut -d, -f1-7
    lutra cpus "$demo" --format csv | cut -d, -f1-6
    lutra why "$demo" --format csv --top 0 | grep -v '^runnable' | cut -d, -f1-6
    lutra ffrt %s -o joined && cat out/* joined/trace_refine.ftrace
    lutra pocl %s -o - && lutra pocl-commands %s --format csv
    lutra ascend %s --mhz 100 -o - && lutra table %s runs --mhz 100
    lutra report %s -o - | grep -Eo '<h2>(Overview|Use over time|Task waits|Hot slices|Threads|Wake-up latency)'
  ]]):format(
    DEMO,
    "-p 500 " .. host.quote(host.sample "ftrace/19_joined_lines.ftrace"),
    POCL,
    POCL,
    JOB,
    JOB,
    DEMO
  )
  local expected = host.shell(EVERYTHING)

  for _, paths in ipairs {
    "scripts",
    "lua/lutra/layouts",
    "lua/lutra/layouts/report/init.lua",
    "lua/lutra/layouts/report/pictures.lua",
    "lua/lutra/formats/ftrace",
    "lua/lutra/formats/ascend/records.lua",
    "lua/lutra/formats/ascend/tables.lua",
    "lua/lutra/formats/ftrace/init.lua lua/lutra/formats/ftrace/lines.lua lua/lutra/formats/lttng/lines.lua",
    "lua/lutra/formats scripts lua/lutra/layouts",
  } do
    it("of " .. paths .. " gives the same answers", function()
      assert.matches("Task waits", expected.out)
      assert.same(without_notes(expected), without_notes(with_copies(paths, EVERYTHING)))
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

  for path, case in pairs {
    ["common/scheduler"] = { DEMO, "models/kernel" },
    ["ftrace/kernel"] = { DEMO, "formats/ftrace/events and models/kernel" },
    ["ftrace/markers"] = { DEMO, "formats/common/atrace and models/markers" },
    ["ftrace/tasks"] = { DEMO, "models/ffrt" },
    ["ftrace/tables"] = { DEMO, "new copy of formats/ftrace/tables" },
    ["lttng/kernel"] = { POCL, "formats/lttng/linux and models/kernel" },
    ["lttng/tables"] = { POCL, "new copy of formats/lttng/tables" },
    ["pocl/commands"] = { POCL, "models/pocl" },
    ["pocl/lttng"] = { POCL, "formats/lttng/pocl and models/pocl" },
    ["pocl-log"] = { host.quote(host.sample "pocl/pocl_text.log"), "new copy of formats/pocl-log" },
  } do
    it("of formats/" .. path .. " gets a warning that names its successor", function()
      local command = "lutra top " .. case[1]
      local result = with_copies(("lua/lutra/formats/%s.lua"):format(path), command)
      assert.same({ 0, host.shell(command).out }, { result.status, result.out })
      assert.matches(path .. ".lua is no longer loaded", result.err, 1, true)
      assert.matches(case[2], result.err, 1, true)
    end)
  end
end)

it("lutra copy gives the successors of a file that is gone", function()
  assert.matches(
    "formats/common/atrace.lua\n.*models/markers.lua\n$",
    host.run("copy", "formats/ftrace/markers").out
  )
end)
