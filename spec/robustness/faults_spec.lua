-- When the machine fails: no crash, no success with part of a result, and no harm to what was there.
local host = require "spec.support.host"

local DEMO = host.quote(host.sample "demo.ftrace")
local is_sanitized = os.getenv "LUTRA_SANITIZED"

local WRITERS = {
  "ffrt " .. DEMO .. " -o out/result",
  "export " .. DEMO .. " -o out/result",
  "export " .. DEMO .. " --as sqlite -o out/result",
  "report " .. DEMO .. " -o out/result",
  "table " .. DEMO .. " events -o out/result",
  "pocl " .. host.quote(host.sample "pocl/missed_tracepoints.txt") .. " -o out/result",
}

local FINGERPRINT = "find out -type f | sort | xargs cksum"

-- Runs a command once, and again with a fault. Prints nothing unless the files change.
local function again(arguments, fault)
  return host.shell(table.concat({
    ("mkdir out; lutra %s >/dev/null 2>&1 || exit 9"):format(arguments),
    FINGERPRINT .. " >before",
    ("(%s lutra %s 2>&1; echo $? >&3) 3>&1 | cat >&2"):format(fault, arguments),
    "chmod -R u+w out; " .. FINGERPRINT .. " | diff before -",
  }, "\n"))
end

-- Root may write anywhere, unless it gives that right up.
local READ_ONLY =
  [[chmod -R a-w out; $([ "$(id -u)" != 0 ] || echo setpriv --bounding-set -dac_override)]]

for _, arguments in ipairs(WRITERS) do
  describe(arguments:gsub(" '.*'", ""), function()
    it("keeps its earlier result when there is no room", function()
      local result = again(arguments, "ulimit -f 0;")
      assert.equal("", result.out)
      assert.matches("^lutra: cannot write [^\n]*\n1\n$", result.err)
    end)

    it("keeps its earlier result in a read-only folder", function()
      local result = again(arguments, READ_ONLY)
      assert.equal("", result.out)
      assert.matches("^lutra: cannot write out/result[^\n]*Permission denied\n1\n$", result.err)
    end)
  end)
end

describe("a signal in mid-write leaves the earlier result:", function()
  for _, signal in ipairs { "INT", "TERM", "HUP", "KILL" } do
    it(signal, function()
      local script = [[
        require("lutra").save("out", function(file)
          file:write("half"):flush()
          io.popen("kill -%s $PPID; sleep 1"):close()
        end)]]
      local result = host.with_files(
        { ["s.lua"] = script:format(signal), out = "earlier\n" },
        "env --default-signal lutra s.lua; [ $? -gt 128 ] && cat out && ls "
          .. (signal == "KILL" and "" or "-A")
      )
      assert.equal("earlier\nout\ns.lua\n", result.out)
    end)
  end
end)

it("a closed pipe ends lutra quietly", function()
  local result = host.shell(
    ("for i in $(seq 100); do cat %s; done >big; env --default-signal lutra table big events | head -1"):format(
      DEMO
    )
  )
  assert.same({ "", 1 }, { result.err, select(2, result.out:gsub("\n", "")) })
end)

it("a pipe that cannot be spooled is refused with the remedy", function()
  local result = host.shell(("cat %s | TMPDIR=/nowhere lutra summary -"):format(DEMO))
  assert.same({ 1, "" }, { result.status, result.out })
  assert.matches("temporary file in /nowhere: .*set TMPDIR", result.err)
end)

it("an input that is removed while it is open is read whole", function()
  local events = select(2, host.read(host.sample "demo.ftrace"):gsub("%d: sched_switch: ", ""))
  local script = [[os.remove "x"; print(#trace.events:where "name == 'sched_switch'")]]
  assert.equal(
    events .. "\n",
    host.shell(("cp %s x; lutra -e %s x"):format(DEMO, host.quote(script))).out
  )
end)

-- The sanitizers need far more address space than these limits leave.
if not is_sanitized then
  describe("without enough memory", function()
    it("a script stops with one message", function()
      local result =
        host.shell [[ulimit -d 100000; lutra -e 'local t = {} for i = 1, 1e9 do t[i] = {} end']]
      assert.same({ 1, "" }, { result.status, result.out })
      assert.matches("^lutra: [^\n]*memory[^\n]*\n$", result.err)
    end)

    it("a command gives its whole result or none", function()
      local whole, seen =
        host.shell("lutra report " .. DEMO .. " -o out >/dev/null; cat out").out, {}
      for _, limit in ipairs {
        1500,
        2500,
        4000,
        6000,
        9000,
        12000,
        16000,
        20000,
        30000,
        50000,
        400000,
      } do
        local result = host.shell(
          ("(ulimit -d %d; lutra report %s -o out >/dev/null); s=$?; cat * .l* 2>/dev/null; exit $s"):format(
            limit,
            DEMO
          )
        )
        seen[result.status] = true
        assert.is_true(result.out == (result.status == 0 and whole or ""), limit)
        assert.matches(result.status == 0 and "^$" or "memory", result.err)
      end
      assert.same({ [0] = true, true }, seen)
    end)
  end)
end
