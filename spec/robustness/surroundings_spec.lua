-- What the system around lutra may be like, and files that are sound but unusual.
local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local samples = require "spec.support.samples"

local ONE_SLICE = host.read(samples.named { "f" })

-- Sanitizers need more address space than these specs allow.
local limited = os.getenv "LUTRA_SANITIZED" and pending or it

local function count_after(setup, files)
  local result =
    host.with_files(files or { t = ONE_SLICE }, setup .. " -e '#trace.slices' t --strict")
  return result.out .. result.err
end

describe("an input", function()
  it("may be zstd with a long window", function()
    assert.equal("1\n", count_after "zstd -q --long=28 <t >z; mv z t; lutra")
  end)

  it("may be gzip with zeros after it", function()
    assert.equal("1\n", count_after "{ gzip <t; head -c 512 /dev/zero; } >z; mv z t; lutra")
  end)

  it("may be a file that cannot be mapped", function()
    assert.equal(host.read "/proc/version", lutra.source("/proc/version"):bytes())
  end)

  limited("costs no row's memory for a blank or rejected line", function()
    for _, line in ipairs { "\n", "?\n" } do
      local files = { t = ONE_SLICE .. line:rep(10000000 // #line) }
      assert.matches("^1\n", count_after("ulimit -v 250000; lutra --jobs 1", files))
    end
  end)

  it("is refused if a job holds a pipe or a device", function()
    for _, make in ipairs { "mkfifo", "ln -s /dev/zero" } do
      local result =
        host.shell(("mkdir j; %s j/hwts.data.0.slice_0; timeout 20 lutra summary j"):format(make))
      assert.matches("not a file; remove it from the job", result.err)
    end
  end)

  it("is refused if its files expand too far together", function()
    local result = host.shell [[
      mkdir j; head -c 150000000 /dev/zero | zstd -q -1 >z
      for n in 0 1; do cp z j/hwts.data.0.slice_$n.zst; done
      lutra summary j]]
    assert.matches("with the files before it, it expands", result.err)
  end)
end)

describe("an output", function()
  it("that is write-protected stays", function()
    local result = host.with_files(
      { t = ONE_SLICE, keep = "precious" },
      [[
      chmod 444 keep; as=; [ "$(id -u)" = 0 ] && as='setpriv --bounding-set -dac_override'
      $as lutra top t -o keep; cat keep]]
    )
    assert.equal("precious", result.out)
    assert.matches("write%-protected", result.err)
  end)

  it("to a full disk names that cause", function()
    assert.matches(
      "No space left",
      host.run("report", host.sample "demo.ftrace", "-o", "/dev/full").err
    )
  end)

  it("as CSV on a terminal has no escape sequences", function()
    local trace = host.quote(samples.named { "a\27]0;x\7" })
    local result =
      host.shell(('script -qec "lutra table %s slices --format csv" /dev/null'):format(trace))
    assert.matches("a\\x1b]0;x", result.out, 1, true)
  end)

  it("as SQLite has only UTF-8", function()
    local files = { t = host.read(samples.named { "caf\xe9" }) }
    local result =
      host.with_files(files, "lutra export t -o t.db; sqlite3 t.db 'select name from slices'")
    assert.equal("caf\u{FFFD}\n", result.out)
  end)

  it("for people pads no row to one huge name", function()
    local result = host.run("top", samples.named { ("x"):rep(100000), "a", "b", "c" })
    assert.is_true(#result.out > 100000 and #result.out < 110000)
  end)
end)

describe("a limit", function()
  it("on CPU time sets the number of threads", function()
    local result = host.shell [[unshare -rm sh -c 'mount -t tmpfs none /sys/fs/cgroup || exit 77
      echo 100000 100000 >/sys/fs/cgroup/cpu.max; lutra -e "require([=[lutra.core]=]).jobs()"']]
    if result.out == "" then
      return pending "this needs a private mount"
    end
    assert.equal("1\n", result.out)
  end)

  it("on rows is named when tables are put together", function()
    local half = require("lutra.table").new(1 << 30, {}, {})
    assert.matches("more than 2147483647 rows", data.failure(half.concat, half, half))
  end)

  it("of SQL, which ignores case, is named", function()
    local rows = data.table({ "a:int", "A:int" }, { { 1, 2 } })
    assert.matches("'a'.*'A'", data.failure(lutra.sql, "select * from t", { t = rows }))
  end)
end)

describe("a child process", function()
  local RUN = [[lutra -e 'lutra.run({ "echo", "said" }).out:bytes()']]

  it("is awaited though SIGCHLD is ignored", function()
    assert.matches("^said", host.shell("env --ignore-signal=CHLD " .. RUN).out)
  end)

  it("is heard though standard input is closed", function()
    assert.matches("^said", host.shell(RUN .. " <&-").out)
  end)
end)
