-- Overrides, copies, shared code and `lutra test`.
local host = require "spec.support.host"

local DEMO = host.quote(host.sample "demo.ftrace")

-- The team's folder is own, and the user's c/lutra.
local function as_user(text, files)
  return host.with_files(files or {}, "export XDG_CONFIG_HOME=c\n" .. text)
end

local function adding_worker(pattern)
  return ('local ffrt = require("lutra").original "formats/ftrace/ffrt"\n%s\nreturn ffrt'):format(
    ("table.insert(ffrt.workers, %s)"):format(pattern)
  )
end

local TEAM, USER = "own/formats/ftrace/ffrt.lua", "c/lutra/formats/ftrace/ffrt.lua"
local THREE_THREADS = "a-1 [000] 1.0: x: y\nb-2 [000] 1.0: x: y\nffrtwk-3 [000] 1.0: x: y\n"
local WORKERS = [[lutra -e 'trace.threads:value "count(worker)"' t]]

describe("an override", function()
  it("of the team's and one of the user's both count, and are listed", function()
    local files =
      { [TEAM] = adding_worker '"^a"', [USER] = adding_worker '"^b"', t = THREE_THREADS }
    local out = as_user(WORKERS .. "; lutra list --format csv | grep 'ftrace[/,]'", files).out
    assert.matches("^3\nformat,ftrace,changed by " .. TEAM .. " and " .. USER, out)
    assert.matches(
      TEAM .. ",adds to " .. USER .. "\n.*" .. USER .. ",adds to the bundled file\n",
      out
    )
  end)

  it("is blamed for its own mistake, and not for that of the one that it adds to", function()
    local files = { [TEAM] = adding_worker '"^a"', [USER] = adding_worker "5", t = THREE_THREADS }
    assert.matches(
      "^lutra: " .. USER .. ": workers%[5%]: it must be a pattern",
      as_user(WORKERS, files).err
    )
  end)

  it("is listed as hidden by a whole copy", function()
    local out = as_user("lutra list", { [TEAM] = "return {}", [USER] = adding_worker '"^b"' }).out
    assert.matches("replaces " .. USER .. ".*has no effect: " .. TEAM .. " replaces it", out)
  end)

  it("that requires its own name is told of lutra.original", function()
    local files = { [USER] = '\nreturn require "lutra.formats.ftrace.ffrt"', t = THREE_THREADS }
    assert.matches('write lutra.original "formats/ftrace/ffrt"\n', as_user(WORKERS, files).err)
  end)

  it("may change a command", function()
    local files = {
      ["own/scripts/top.lua"] = 'local top = require("lutra").original "scripts/top"\ntop.summary = "Mine"\nreturn top',
    }
    assert.matches("\nMine\n", as_user("lutra top --help", files).out)
  end)

  it("as lutra new writes it changes nothing, for any table that users edit", function()
    local result = as_user [[
      unset LUTRA_PATH
      for name in formats/pocl/phases ascend/types utrace/drivers ftrace/ffrt ftrace/events report/pictures top; do
        lutra new override $name || exit; done
      lutra test]]
    assert.same({ 0, "" }, { result.status, result.err })
    assert.matches(
      "^c/lutra/formats/pocl/phases.lua\n.*Mistakes in files or samples: 0",
      result.out
    )
  end)
end)

describe("a copy", function()
  it("of any bundled file fits its checks", function()
    local result =
      as_user "for name in formats/pocl ftrace ascend utrace report; do lutra copy $name; done >&2; lutra test"
    assert.equal(0, result.status, result.err)
  end)

  it("with a phase misnamed is refused", function()
    local result = as_user(
      [[lutra copy pocl/phases; sed -i 's/\[2\] = "submitted"/[2] = "ready"/' c/lutra/formats/pocl/phases.lua
      lutra pocl -o - ]] .. host.quote(host.sample "pocl/basic.txt")
    )
    assert.equal(1, result.status)
    assert.matches("phases.lua: statuses.command%[2%]: no phase 'ready'", result.err)
  end)

  it("shows the user's changes, and those of the bundled file since", function()
    local out = as_user(
      [[lutra copy scripts/top; lutra copy --diff; echo '-- mine' >>c/lutra/scripts/top.lua
      sed -i '1i -- old' c/lutra/scripts/top.lua c/lutra/.copied/scripts/top.lua; lutra copy --diff top]]
    ).out
    assert.matches("is as it was copied.\nThe bundled file has not changed since.\n", out)
    assert.matches(
      "changes of yours:.*\n%+%-%- mine\nThe bundled file has changed since.*\n%-%-%- old\n",
      out
    )
  end)
end)

describe("shared code", function()
  it("in lib is found by its own name", function()
    assert.equal(
      "7\n",
      as_user([[lutra -e '(require "team.sizes")']], { ["own/lib/team/sizes.lua"] = "return 7" }).out
    )
  end)

  it("that is missing gets one short line", function()
    assert.matches(
      "^lutra: [^\n\\]*no module 'nope'; shared code belongs in lib/[^\n\\]*\n$",
      as_user([[lutra -e 'require "nope"']]).err
    )
  end)

  it("among the formats is pointed to lib", function()
    assert.matches(
      "move it to lib/",
      as_user("lutra top " .. DEMO, { ["own/formats/a.lua"] = "return {}" }).err
    )
  end)

  it("and a command's file serve a batch, which is done again when either changes", function()
    local files = {
      ["own/lib/n.lua"] = "return 1",
      ["q.lua"] = 'return require("lutra").command { summary = "", run = function(t) return t.slices:head((require "n")) end }',
    }
    local run = "lutra batch q.lua -o out " .. DEMO .. "\n"
    local out = as_user(
      run .. "echo return 2 >own/lib/n.lua\n" .. run .. "sed -i 's/\"n\"/& + 1/' q.lua\n" .. run,
      files
    ).out
    assert.matches("Rows: 1,.*Rows: 2,.*Rows: 3,", out)
  end)
end)

describe("lutra test", function()
  it("passes the spec that lutra new writes, and exits 3 when that fails", function()
    local out = as_user(
      "lutra new test a; lutra test; echo is $?; sed -i s/250000000/1/ c/lutra/spec/*; lutra test c/lutra/spec; echo is $?"
    ).out
    assert.matches("1 success / 0 failures.*is 0\n.*0 successes / 1 failure.*is 3\n", out)
  end)

  it("checks the samples of a rule, and names its place", function()
    local result =
      as_user "lutra new format mine; sed -i 's/1.250 worker/1.250 wrker/' c/lutra/formats/mine.lua; lutra test"
    assert.equal(3, result.status)
    assert.matches('mine.lua:%d+: the sample "1.250 wrker.* does not match', result.err)
  end)

  it("says how to install busted, if that is missing", function()
    local files = { ["own/lib/hide.lua"] = 'package.path = ""', ["own/spec/a_spec.lua"] = "" }
    assert.matches("apt%-get install lua%-busted", as_user("lutra test", files).err)
  end)
end)

describe("a format's slices", function()
  local function top_of(template, log)
    local format = ([[local lutra = require "lutra"
      return lutra.format { summary = "", tables = { slices = function(trace)
        return trace.source:match(lutra.rule "%s")
      end } }]]):format(template)
    local command =
      "lutra sql log 'select name, depth, self from slices' --input-format f --format csv"
    return host.with_files({ ["own/formats/f.lua"] = format, log = log }, command)
  end

  it("get depth and self from their times", function()
    local out = top_of("{ts:ns} {dur:ns} {track} {name}", "0 10 t a\n2 3 t b\n2 3 u c\n").out
    assert.equal("name,depth,self\na,0,7\nb,1,3\nc,0,3\n", out)
  end)

  it("that end before they start are left out with a warning", function()
    local result = top_of("{ts:ns} {dur:ns} {track} {name}", "0 10 t a\n2 -3 t b\n")
    assert.equal("name,depth,self\na,0,10\n", result.out)
    assert.matches("log:2: slices left out because they end before they start: 1", result.err)
  end)

  for template, message in pairs {
    ["{ts:ns} {length:ns}"] = "needs a column 'dur', and has only ts, length",
    ["{ts:float} {dur:ns}"] = "'ts' must be whole nanoseconds, not float",
    ["{ts:ns} {dur:bytes}"] = "'dur' must be a time, not bytes",
    ["{ts:ticks} {dur:ns}"] = "only one counts ticks",
  } do
    it("are refused at the format's own file: " .. message, function()
      assert.matches("^lutra: own/formats/f.lua:2: .*" .. message, top_of(template, "1 2\n").err)
    end)
  end

  it("in a wrong folder, or behind a whole copy, fails lutra test", function()
    for _, path in ipairs { "c/lutra/ffrt.lua", "own/lib/formats/ftrace/ffrt.lua", TEAM .. ".txt" } do
      local result = as_user("lutra test", { [path] = adding_worker '"^a"' })
      assert.equal(3, result.status)
      assert.matches(path .. " has no effect: it must be %S+/formats/ftrace/ffrt.lua", result.err)
    end
    local files = { [USER] = adding_worker '"^a"', t = THREE_THREADS }
    local copy = "XDG_CONFIG_HOME=x lutra copy formats/ftrace/ffrt; export LUTRA_PATH=x/lutra; "
    assert.matches("ffrt.lua comes first, and is a whole copy", as_user(copy .. WORKERS, files).err)
    assert.equal(3, as_user(copy .. "lutra test", files).status)
  end)

  it("with an entry that could only do harm or nothing is refused", function()
    for _, case in ipairs {
      { "ftrace/ffrt", 'table.insert(t.workers, "job-pool")', "for a dash, write %%%-" },
      { "ftrace/ffrt", 'table.insert(t.markers, { "done", "F", "H:Fin" })', "leave out H:" },
      { "pocl/phases", 't.names.queued = "submitted"', "a column 'submitted' already" },
      { "utrace/drivers", 'table.insert(t.intel.others, "blorp")', "in `work` and in `others`" },
      { "utrace/drivers", "t.intel = nil", "table.remove%(drivers, 1%)" },
      { "ascend/types", 'table.insert(t.hwts, { "a b", "u8", at = 6 })', "no name for a field" },
      { "ascend/types", "t.hwts.cases = { [5] = {} }", "hwts has lost the field 'counter1'" },
      { "ftrace/events", 't.sched_wakeup = { "{comm}" }', "needs the field {woken:id}" },
      { "ftrace/events", 't.job = { { "a", "{n:id}", samples = { "x" } } }', "job: the sample" },
    } do
      local path = "own/formats/" .. case[1] .. ".lua"
      local code = ('local t = require("lutra").original "formats/%s"\n%s\nreturn t'):format(
        case[1],
        case[2]
      )
      local result = as_user("lutra test", { [path] = code })
      assert.equal(3, result.status, case[2])
      assert.matches(path .. ": .*" .. case[3], result.err)
    end
  end)
end)
