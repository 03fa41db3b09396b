local host = require "spec.support.host"
local lutra = require "lutra"

local function demangled(names)
  local rows = lutra.builder { "name:text" }
  for _, name in ipairs(names) do
    rows:add(name)
  end
  return rows:finish():select("name = demangle(name)"):values "name"
end

local function lines_of(command)
  local result, lines = host.shell(command), {}
  assert.equal(0, result.status, result.err)
  for line in result.out:gmatch "[^\n]+" do
    table.insert(lines, line)
  end
  return lines
end

-- Each type is a pair of the one before, by the Itanium ABI's substitutions: S_ is the template, and S0_ the first.
local function doubling_type(depth)
  local digits, type = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", "S_IiiE"
  for level = 0, depth - 1 do
    local number = digits:sub(level // 36 + 1, level // 36 + 1):gsub("0", "")
      .. digits:sub(level % 36 + 1, level % 36 + 1)
    type = ("S_I%sS%s_E"):format(type, number)
  end
  return "1p" .. type:sub(3)
end

describe("demangle", function()
  it("agrees with c++filt on every name in the C++ library #native", function()
    local list = "nm -D --defined-only -j $(g++ -print-file-name=libstdc++.so.6) | grep ^_Z"
    local names = lines_of(list)
    assert.is_true(#names > 3000)
    assert.same(lines_of(list .. " | c++filt --no-verbose"), demangled(names))
  end)

  it("reads both of Rust's schemes, without their hashes", function()
    -- The first two are from the rustc book's chapter on symbol mangling.
    assert.same(
      { "mycrate::example", "mycrate::gödel::escher::bach", "<[u8; 4] as core::fmt::Debug>::fmt" },
      demangled {
        "_RNvCs15kBYyAo9fc_7mycrate7example",
        "_RNvNtNtCsgOH4LzxkuMq_7mycrateu8gdel_5qa6escher4bach",
        "_ZN60_$LT$$u5b$u8$u3b$$u20$4$u5d$$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
      }
    )
  end)

  it("keeps other text, and null", function()
    local others = {
      "main",
      "i",
      "",
      "_Z",
      "_Zx!",
      "_R",
      "_Reset",
      "_Z1fv\0x",
      "gfx::blur(int)",
      "_Z" .. ("P"):rep(1 << 20),
    }
    assert.same(others, demangled(others))
    assert.is_nil(lutra.sql("select null as s"):select("s = demangle(s)"):get "s")
  end)

  it("works in SQL", function()
    assert.equal(
      "gfx::blur(int)@plt",
      lutra.sql("select demangle('_ZN3gfx4blurEi@plt') as s"):get "s"
    )
  end)

  it("keeps a name that would give too much text", function()
    local small, huge = "_Z1f" .. doubling_type(1), "_Z1f" .. doubling_type(60)
    assert.same(
      { "f(p<p<int, int>, p<int, int> >)", huge, "g()" },
      demangled { small, huge, "_Z1gv" }
    )
  end)

  -- ThreadSanitizer holds a signal back until the code calls the C library.
  local unless_sanitized = os.getenv "LUTRA_SANITIZED" and pending or it
  unless_sanitized("keeps a name that would take for ever and print nothing", function()
    local pack_expansion = "_Z1fDp" .. doubling_type(60)
    local lifetimes = "_RNvC1a1bINvC1a1cFGzzzzzzzzzz_EuE"
    local names = { pack_expansion, lifetimes, "_Z1gv" }
    assert.same({ pack_expansion, lifetimes, "g()" }, demangled(names))
  end)
end)
