-- Input past a limit is refused or rejected. The caps are far above what that takes, and far below
-- what it would take if the work grew with the square of the input.
local host = require "spec.support.host"

local CAPS = os.getenv "LUTRA_SANITIZED" and "ulimit -t 600;" or "ulimit -t 60; ulimit -d 1000000;"
local HEAD = "app-7 (7) [000] ..... 1.000000: "
local MARK = HEAD .. "tracing_mark_write: "

local function run(code, trace)
  return host.with_files(
    { t = trace },
    ("%s lutra -e %s %s"):format(CAPS, host.quote(code), trace and "t" or "")
  )
end

describe("a line", function()
  it("of 16 MiB is rejected with its number, and reading goes on", function()
    local result = run(
      "#trace.slices",
      MARK .. "B|7|a\n" .. MARK .. ("x"):rep(1 << 24) .. "\n" .. MARK .. "E|7\n"
    )
    assert.equal("1\n", result.out)
    assert.matches("t:2: ", result.err)
    assert.is_true(#result.err < 500)
  end)

  for name, piece in pairs { dashes = "a-1 ", brackets = "a-1 [000] ", events = MARK .. "I|7|a" } do
    it("of a megabyte of " .. name .. " is accounted for", function()
      local result =
        run("trace:lines().used > 0", MARK .. "B|7|a\n" .. piece:rep(2 ^ 20 // #piece) .. "\n")
      assert.equal("true\n", result.out, result.err)
    end)
  end
end)

it("a rule with many open fields does not try every way to cut a line", function()
  local result = run [[
    local rule = lutra.rule "{a},{b},{c},{d},{e},{f},{g},{h:int};"
    return select(2, lutra.source_of(("x,"):rep(100000) .. "x;\n"):match(rule)).rejected]]
  assert.equal("1\n", result.out, result.err)
end)

describe("nesting", function()
  local DEPTH = 100000

  it("of slices has no limit", function()
    local text = (MARK .. "B|7|a\n"):rep(DEPTH) .. (MARK .. "E|7\n"):rep(DEPTH)
    assert.equal(DEPTH - 1 .. "\n", run("trace.slices:value 'max(depth)' + 0", text).out)
  end)

  it("of GPU labels is refused past 256", function()
    local lines = { "frame,batch,time_ns,event," }
    for index = 1, DEPTH do
      local event = index <= DEPTH // 2 and "begin_cmd_buffer_annotation,"
        or "end_cmd_buffer_annotation,a,"
      lines[index + 1] = ("0,0,%d,intel_%s"):format(index, event)
    end
    assert.matches(
      "more than 256 deep",
      run("#trace.slices", table.concat(lines, "\n") .. "\n").err
    )
  end)

  it("of braces in a payload loses no event", function()
    local line = "[1.000000000] (+0.000001000) box app:deep: { a = %s1%s }\n"
    local text = line:format("", "") .. line:format(("{ a = "):rep(DEPTH), (" }"):rep(DEPTH))
    assert.equal("2\n", run("trace:lines(); return #trace.events", text).out)
  end)
end)

describe("an expression", function()
  local function evaluate(text)
    return run(
      ("lutra.source_of('1'):match(lutra.rule '{n:int}'):select('x = ' .. %s):get 'x' + 0"):format(
        text
      )
    )
  end

  it("may have 60 brackets and 500 operators", function()
    assert.equal("1\n", evaluate "('('):rep(60) .. 'n' .. (')'):rep(60)".out)
    assert.equal("501\n", evaluate "('n + '):rep(500) .. 'n'".out)
  end)

  for _, text in ipairs {
    "('('):rep(1e5) .. 'n' .. (')'):rep(1e5)",
    "('n + '):rep(1e5) .. 'n'",
    "('- '):rep(1e5) .. 'n'",
  } do
    it("is refused as " .. text, function()
      local result = evaluate(text)
      assert.equal(1, result.status)
      assert.matches("too deep", result.err)
      assert.is_true(#result.err < 500, #result.err)
    end)
  end
end)

it("a stream that expands beyond any trace is refused", function()
  local result = host.shell(CAPS .. "head -c 300M /dev/zero | zstd -1 >t; lutra summary t")
  assert.same({ 1, "" }, { result.status, result.out })
  assert.matches("expands more than 500 times", result.err)
end)

it("times too far apart to subtract are refused", function()
  local text = ""
  for index = 0, 3 do
    text = text
      .. "frame,batch,time_ns,event,\n"
      .. ("0,%d,1,intel_begin_draw,\n0,%d,9000000000000000000,intel_end_draw,\n"):format(
        index,
        index
      )
  end
  local result = host.with_files({ t = text }, "lutra top t")
  assert.equal(1, result.status)
  assert.matches("a sum does not fit in 64 bits", result.err)
end)

it("an MPI rank with no action is a finding", function()
  local result =
    host.with_files({ t = "0 init\n0\n0 finalize\n" }, "lutra mpi-check t --input-format simgrid")
  assert.equal(3, result.status)
  assert.matches("t:2: error: replay does not know the action", result.out)
end)
