-- Naming addresses from kallsyms, JIT maps and a recording's own lists.
local host = require "spec.support.host"
local naming = require "spec.support.naming"
local symbols = require "lutra.formats.common.symbols"

describe("kallsyms", function()
  local KALLSYMS = [[
0000000000000000 A fixed_percpu_data
ffffffff81000000 T _text
ffffffff81000100 t __do_sys_getpid
ffffffff81000100 T __x64_sys_getpid
ffffffff81000200 W weak_one
ffffffff81004000 D some_data
ffffffff81005000 T last_of_kernel
ffffffffc0002000 t ext4_read	[ext4]
ffffffffc0001000 t xfs_read	[xfs]
]]
  local TEXT = 0xffffffff81000000

  local function name_all(text, kernel, addresses)
    local trace, list = naming.trace { kallsyms = text and host.file(text) }, {}
    for index, address in ipairs(addresses) do
      list[index] = { address }
    end
    local names = symbols.in_kernel(trace, naming.rows({ "address:uint" }, list), kernel)
    return naming.names(names), naming.warnings(trace)
  end

  for title, text in pairs {
    ["as it is"] = KALLSYMS,
    ["saved on Windows"] = "\xef\xbb\xbf" .. KALLSYMS:gsub("\n", "\r\n"),
    ["below a prompt"] = "# cat /proc/kallsyms\n" .. KALLSYMS,
  } do
    it("gives each function the addresses up to the next symbol, " .. title, function()
      local addresses = {
        5,
        TEXT + 0x1ff,
        TEXT + 0x3fff,
        TEXT + 0x4000,
        TEXT + 0x5010,
        TEXT + 0x900000,
        0xffffffffc0001010,
        0xffffffffc0002010,
        -1,
      }
      local expected = {
        false,
        "__x64_sys_getpid",
        "weak_one",
        false,
        "last_of_kernel",
        false,
        "xfs_read",
        "ext4_read",
        false,
      }
      assert.same(
        { expected, "" },
        { name_all(text, { text_symbol = "_text", text_address = TEXT }, addresses) }
      )
    end)
  end

  it("of another boot is shifted, and names no module", function()
    for _, shift in ipairs { 0x200000, -0x200000 } do
      local kernel = { text_symbol = "_text", text_address = TEXT + shift }
      local addresses = { TEXT + shift + 0x200, 0xffffffffc0001010, 0xffffffffc0001010 + shift }
      assert.same({ "weak_one", false, false }, (name_all(KALLSYMS, kernel, addresses)))
    end
  end)

  for reason, text in pairs {
    ["hides its addresses"] = KALLSYMS:gsub("ffffffff%x+", ("0"):rep(16)),
    ["is not a kallsyms file"] = "Permission denied\n",
    ["lacks _text"] = KALLSYMS:gsub("_text", "_stext"),
    ["no kallsyms of that kernel"] = false,
  } do
    it("warns: " .. reason, function()
      local kernel = { build_id = ("ab"):rep(20), text_symbol = "_text", text_address = TEXT }
      local names, warnings = name_all(text or nil, kernel, { TEXT + 0x200 })
      assert.same({ false }, names)
      assert.matches(reason .. ".*%-%-kallsyms$", warnings)
    end)
  end

  it("is found in perf's cache by the kernel's build id", function()
    local script = [[
      local lutra = require "lutra"
      local kernel = { build_id = arg[1], text_symbol = "_text", text_address = 0xffffffff81000000 }
      local places = lutra.source_of("ffffffff81000200\n"):match(lutra.rule "{address:hex}")
      local trace = lutra.open("stacks", { input_format = "folded" })
      print(require("lutra.formats.common.symbols").in_kernel(trace, places, kernel):get "name")]]
    local id = ("ab"):rep(20)
    local files = {
      ["s.lua"] = script,
      stacks = "a;b 1\n",
      [".debug/[kernel.kallsyms]/" .. id .. "/kallsyms"] = KALLSYMS,
    }
    local result = host.with_files(
      files,
      ("export HOME=$PWD; lutra s.lua %s; lutra s.lua cd%s"):format(id, id:sub(3))
    )
    assert.equal("weak_one\nnil\n", result.out)
  end)
end)

describe("a JIT map", function()
  local PID = 2000000001 -- which no process has, so that /tmp has no map of it
  local MAP =
    "1000 20 old\r\n0x2000 0x10 LazyCompile:~run app.js:12\n1000 10 new\n3000 0 empty\nnonsense\n4000 8 _Z1fv"

  local function name_all(trace)
    local list = {
      { PID, 0x1000 },
      { PID, 0x200f },
      { PID, 0x2010 },
      { PID, 0x3000 },
      { PID, 0x4000 },
      { PID + 1, 0x1000 },
    }
    return naming.names(symbols.in_jit_maps(trace, naming.rows({ "pid", "address:uint" }, list)))
  end

  for _, place in ipairs { "", "root/", "root/tmp/" } do
    it(("is read from ./%s, for its own process only"):format(place), function()
      local folder = host.folder()
      host.write(folder .. "/root/other", "")
      host.write(("%s/%sperf-%d.map"):format(folder, place, PID), MAP)
      local trace = naming.trace({ symfs = folder .. "/root" }, folder)
      assert.same(
        { "new", "LazyCompile:~run app.js:12", false, false, "f()", false },
        name_all(trace)
      )
      assert.matches("found in perf-2000000002.map; ", naming.warnings(trace), 1, true)
    end)
  end

  it("beside the recording is not read if it is a pipe or a file of the kernel", function()
    local folder = host.folder()
    host.shell(
      ("mkfifo perf-%d.map; ln -s /proc/self/maps perf-%d.map"):format(PID, PID + 1),
      folder
    )
    local trace = naming.trace({}, folder)
    assert.is_nil(trace:neighbour(("perf-%d.map"):format(PID + 1)))
    assert.same({ false, false, false, false, false, false }, name_all(trace))
    assert.matches("perf-2000000001.map, perf-2000000002.map", naming.warnings(trace), 1, true)
  end)
end)

describe("a recording's own list", function()
  it("names by key, over the whole range of addresses", function()
    local list = naming.rows({ "key", "address:uint", "size:uint", "name" }, {
      { "a", 0x30, 8, "sized" },
      { "a", 0x10, 0, "_Z4barev" },
      { "b", 0x20, -1, "huge" },
      { "a", -16, 0, "top" },
    })
    local places = naming.rows({ "key", "address:uint" }, {
      { "a", 0xf },
      { "a", 0x2f },
      { "a", 0x38 },
      { "b", 0x38 },
      { "a", -1 },
      { "c", 0x30 },
      { "a" },
    })
    assert.same(
      { false, "bare()", false, "huge", "top", false, false },
      naming.names(symbols.in_list(places, list))
    )
  end)
end)
