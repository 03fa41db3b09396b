local host = require "spec.support.host"

describe("with little memory", function()
  local folder = host.folder()
  require("spec.bench.ftrace").generate(folder .. "/ftrace", 12000000, 1)
  require("spec.bench.pocl").generate(folder .. "/pocl", 12000000, 1)

  local function outcome(before, arguments)
    return host.shell(
      ("rm -rf out; %s lutra %s && find out -type f 2>&- | sort | xargs -r cat | cksum"):format(
        before,
        arguments
      ),
      folder
    )
  end

  for _, arguments in ipairs {
    "ffrt ftrace -o out",
    "threads ftrace",
    "top ftrace",
    "pocl pocl -o out",
  } do
    it("the result of " .. arguments .. " is the same", function()
      local usual = outcome("", arguments)
      assert.equal(0, usual.status)
      assert.same(usual, outcome("", arguments .. " --memory 1M"))
      -- A sanitizer's own memory would count against the limit.
      assert.same(
        usual,
        outcome(os.getenv "LUTRA_SANITIZED" and "" or "ulimit -d 24000;", arguments .. " --jobs 2")
      )
    end)
  end

  it("tables go to an unlinked file, and private memory stays within the budget", function()
    local code = [[local rows = lutra.builder { "x" }
      rows:add(1)
      rows = rows:finish()
      for _ = 1, 22 do rows = rows:concat(rows) end
      local total = rows:with("y = row() * 7919 % 1000003"):sort("y"):group("y", "n = count()"):value "sum(n)"
      local status, maps = io.open("/proc/self/status"):read "a", io.open("/proc/self/maps"):read "a"
      return total, maps:match "tmp/lutra%-%w+ %(deleted%)" ~= nil, tonumber(status:match "RssAnon:%s*(%d+)") < 40000]]
    local result =
      host.shell("mkdir tmp; TMPDIR=tmp lutra -e " .. host.quote(code) .. " --memory 16M; ls tmp")
    assert.matches(
      os.getenv "LUTRA_SANITIZED" and "^4194304\ttrue\t%a+\n$" or "^4194304\ttrue\ttrue\n$",
      result.out
    )
  end)

  it("a temporary folder that is full or missing gives one clear error", function()
    for before, cause in pairs {
      ["ulimit -f 64;"] = "File too large",
      ["TMPDIR=gone"] = "in gone: No such file",
    } do
      local result = outcome(before, "ffrt ftrace -o out --memory 1M")
      assert.same({ 1, "" }, { result.status, result.out })
      assert.matches(
        "^lutra: out of memory, and cannot write a temporary file [^\n]*"
          .. cause
          .. "[^\n]*set TMPDIR[^\n]*\n$",
        result.err
      )
    end
  end)
end)

it("a loop that makes rules and drops them keeps the Lua heap small", function()
  local script = [[
    local peak = 0
    for _ = 1, 60000 do
      lutra.rule "{x} {y:int}"
      peak = math.max(peak, collectgarbage "count")
    end
    return peak // 1024]]
  assert.is_true(tonumber(host.run("-e", script).out) < 40)
end)
