-- Naming offsets in ELF files. binutils are the independent reader.
local host = require "spec.support.host"
local naming = require "spec.support.naming"
local symbols = require "lutra.formats.common.symbols"

local PHASES, PHASES_ID = host.sample "stacks/phases", "64c15308c1cfc97a62765927ae905445ccd1cc59"
local ID = "00112233445566778899aabbccddeeff00112233"

local function run(text, folder)
  local result = host.shell(text, folder)
  assert.equal(0, result.status, result.err)
  return result.out
end

-- The name, the offset in the file and the size of each function.
local function functions_of(path)
  local segments, found = {}, {}
  for offset, address, size in run("readelf -lW " .. path):gmatch "LOAD +(%S+) (%S+) %S+ (%S+)" do
    table.insert(
      segments,
      { offset = tonumber(offset), address = tonumber(address), size = tonumber(size) }
    )
  end
  for address, size, name in run("nm -CS " .. path):gmatch "(%x+) (%x+) [TtWi] ([^\n]+)" do
    for _, segment in ipairs(segments) do
      local distance = tonumber(address, 16) - segment.address
      if distance >= 0 and distance < segment.size then
        found[name] = { offset = segment.offset + distance, size = tonumber(size, 16) }
      end
    end
  end
  return found
end

local function name_offsets(options, module, id, offsets)
  local trace, list = naming.trace(options), {}
  for index, offset in ipairs(offsets) do
    list[index] = { module, id, offset }
  end
  local places = naming.rows({ "module:text", "build_id:text", "offset:uint" }, list)
  return naming.names(symbols.in_files(trace, places)), naming.warnings(trace)
end

local function expect_all_named(path, id, least)
  local offsets, expected = {}, {}
  for name, place in pairs(functions_of(path)) do
    for _, offset in ipairs { place.offset, place.offset + place.size - 1 } do
      table.insert(offsets, offset)
      table.insert(expected, name)
    end
  end
  assert.is_true(#expected >= 2 * least)
  assert.same({ expected, "" }, { name_offsets({}, path, id, offsets) })
end

local SOURCE = [[
static __attribute__((noinline)) int hidden(int x) { return x * 3; }
int shown(int x) { return hidden(x) + 1; }
]]

-- Gives the folder in which it has built lib.so.
local function build(source, flags, name)
  local folder = host.folder()
  host.write(folder .. "/" .. (name or "a.c"), source)
  run(
    ("gcc -shared -nostdlib -fPIC -Wl,--build-id=0x%s %s a.* -o lib.so"):format(ID, flags or ""),
    folder
  )
  return folder
end

describe("an ELF file", function()
  it("names the first and last byte of each function, as nm does", function()
    expect_all_named(PHASES, PHASES_ID, 15)
  end)

  for _, flags in ipairs {
    "-Wl,-Ttext=0x765000",
    "-Wl,-Ttext-segment=0x400000",
    "-m32 -fno-PIC -Wl,-Ttext=0x90001000",
  } do
    it("whose addresses are not its offsets: " .. flags, function()
      if flags:find "m32" and run "uname -m" ~= "x86_64\n" then
        return pending "it needs a compiler for i386"
      end
      expect_all_named(build(SOURCE, flags) .. "/lib.so", ID, 2)
    end)
  end

  it("with more than 16 MiB of names", function()
    local lines = { ".text" }
    for index = 1, 3000 do
      local name = ("f%d_%s"):format(index, ("x"):rep(6000))
      lines[index + 1] = (".type %s,@function\n%s: .long 0\n.size %s,4"):format(name, name, name)
    end
    expect_all_named(build(table.concat(lines, "\n") .. "\n", "", "a.s") .. "/lib.so", ID, 3000)
  end)

  it("of big-endian 32-bit ARM, where an address's low bit marks Thumb code", function()
    local symbol = (">I4I4I4BBI2"):pack(1, 0x8041, 4, 0x12, 0, 1)
    local file = "\127ELF\1\2\1"
      .. ("\0"):rep(9)
      .. (">I2I2I4I4I4I4I4I2I2I2I2I2I2"):pack(3, 40, 1, 0, 52, 84, 0, 52, 32, 1, 40, 3, 0)
      .. (">I4I4I4I4I4I4I4I4"):pack(1, 0, 0x8000, 0x8000, 200, 200, 5, 4)
      .. ("\0"):rep(40)
      .. (">I4I4I4I4I4I4I4I4I4I4"):pack(0, 2, 0, 0, 204, 16, 2, 0, 4, 16)
      .. (">I4I4I4I4I4I4I4I4I4I4"):pack(0, 3, 0, 0, 220, 7, 0, 0, 1, 0)
      .. symbol
      .. "\0thumb\0"
    local symfs = host.file(file, "arm.so"):match "^(.*)/"
    assert.same(
      { false, "thumb", "thumb", false },
      (name_offsets({ symfs = symfs }, "/lib/arm.so", nil, { 0x3f, 0x40, 0x43, 0x44 }))
    )
  end)

  describe("with unusual symbols", function()
    local function define(name, binding, size)
      return (".type %s,@function\n%s %s\n%s:\n.size %s,%d\n"):format(
        name,
        binding,
        name,
        name,
        name,
        size
      )
    end

    local function names_at(parts, distances)
      local path = build(
        ".text\n" .. define("first", ".globl", 4) .. ".long 0\n" .. table.concat(parts),
        "",
        "a.s"
      ) .. "/lib.so"
      local start, offsets = functions_of(path).first.offset + 4, {}
      for index, distance in ipairs(distances) do
        offsets[index] = start + distance
      end
      return (name_offsets({}, path, ID, offsets))
    end

    -- The order is that of choose_best_symbol in perf's symbol.c.
    for _, case in ipairs {
      { "a size", { "__a", ".weak", 4 }, { "longer", ".globl", 0 } },
      { "not weak", { "__a", ".local", 4 }, { "longer", ".weak", 4 } },
      { "global", { "__a", ".globl", 4 }, { "longer", ".local", 4 } },
      { "fewer underscores", { "_a", ".globl", 4 }, { "__longer", ".globl", 4 } },
      { "the longer name", { "longer", ".globl", 4 }, { "a", ".globl", 4 } },
    } do
      it("prefers among aliases: " .. case[1], function()
        local better, worse = define(table.unpack(case[2])), define(table.unpack(case[3]))
        assert.same({ case[2][1] }, names_at({ better, worse, ".long 0\n" }, { 0 }))
        assert.same({ case[2][1] }, names_at({ worse, better, ".long 0\n" }, { 0 }))
      end)
    end

    it(
      "gives no name past a size, and lets a size of 0 reach the next symbol or the section's end",
      function()
        local parts = {
          define("sized", ".globl", 4),
          ".quad 0\n",
          define("bare", ".globl", 0),
          ".quad 0\n",
          define("last", ".globl", 0),
          '.quad 0\n.section .more,"ax"\n.quad 0\n',
        }
        assert.same(
          { "sized", false, "bare", "last", false },
          names_at(parts, { 3, 4, 15, 23, 24 })
        )
      end
    )

    it("returns to the outer function after one inside it", function()
      local parts =
        { define("outer", ".globl", 12), ".long 0\n", define("inner", ".local", 4), ".quad 0\n" }
      assert.same({ "outer", "inner", "outer" }, names_at(parts, { 0, 4, 8 }))
    end)
  end)
end)

describe("the search for a module", function()
  local built, offsets
  lazy_setup(function()
    built = build(SOURCE, "-Wl,-Ttext=0x765000")
    local found = functions_of(built .. "/lib.so")
    offsets = { found.shown.offset, found.hidden.offset }
    run(
      [[
      strip lib.so -o stripped
      objcopy --only-keep-debug lib.so debug
      objcopy -S --keep-symbol=hidden debug mini && xz mini
      objcopy --add-section .gnu_debugdata=mini.xz stripped with_mini
      head -c 100 mini.xz >cut.xz && objcopy --add-section .gnu_debugdata=cut.xz stripped with_cut_mini
      gcc -shared -nostdlib -fPIC -Wl,--build-id a.c -Wl,-Ttext=0x765000 -o other
      gcc -shared -nostdlib -fPIC -Wl,--build-id=none a.c -Wl,-Ttext=0x765000 -o no_id
      gcc -shared -nostdlib -fPIC -Wl,--build-id=0x0102030405060708 a.c -Wl,-Ttext=0x765000 -o short_id
      head -c 5000 lib.so >cut]],
      built
    )
  end)

  local function folder_with(files)
    local folder = host.folder()
    for path, from in pairs(files) do
      host.write(folder .. "/" .. path, host.read(built .. "/" .. from))
    end
    return folder
  end

  local function search(files, id, module)
    return name_offsets(
      { symfs = folder_with(files) },
      module or "/in/container/lib.so",
      id or ID,
      offsets
    )
  end

  local BY_ID = ".build-id/00/" .. ID:sub(3)
  for title, files in pairs {
    ["under a root, as of a container"] = { ["in/container/lib.so"] = "lib.so" },
    ["by its base name"] = { ["lib.so"] = "lib.so" },
    ["by its build id, under any name"] = { renamed = "lib.so", ["lib.so"] = "other" },
    ["in perf's archive"] = { [BY_ID .. "/elf"] = "lib.so" },
    ["after another build of it"] = { ["in/container/lib.so"] = "other", ["lib.so"] = "lib.so" },
    ["with a debug file beside it"] = {
      ["in/container/lib.so"] = "stripped",
      ["in/container/lib.so.debug"] = "debug",
    },
    ["with a distribution's debug file"] = {
      ["lib.so"] = "stripped",
      ["usr/lib/debug/" .. BY_ID .. ".debug"] = "debug",
    },
    ["after its debug file"] = { ["in/container/lib.so"] = "debug", ["lib.so"] = "stripped" },
    ["with .gnu_debugdata"] = { ["lib.so"] = "with_mini" },
  } do
    it("finds it " .. title, function()
      assert.same({ { "shown", "hidden" }, "" }, { search(files) })
    end)
  end

  it("takes a short build id that perf has filled up with zeros", function()
    local files = { [".build-id/01/02030405060708/elf"] = "short_id" }
    assert.same(
      { { "shown", "hidden" }, "" },
      { search(files, "0102030405060708" .. ("0"):rep(24)) }
    )
  end)

  for _, case in ipairs {
    { "other", "another build id" },
    { "no_id", "another build id" },
    { "debug", "only the debug file was found" },
    { "cut", "damaged" },
    { "a.c", "not an ELF file" },
    { "stripped", "stripped", "shown" },
    { "with_cut_mini", "stripped", "shown" },
  } do
    it("says why names are missing with " .. case[1], function()
      local names, warnings = search { ["lib.so"] = case[1] }
      assert.same({ case[3] or false, false }, names)
      assert.matches(("no names in lib.so (%s); "):format(case[2]), warnings, 1, true)
    end)
  end

  it("warns if it uses this machine's file with no build id to check", function()
    local names, warnings = name_offsets({}, built .. "/lib.so", nil, offsets)
    assert.same({ "shown", "hidden" }, names)
    assert.matches("^no build id was recorded for lib.so", warnings)
  end)

  it("does not warn of that if the other modules prove this to be the recorded machine", function()
    local function warnings_with(other)
      local list = { { built .. "/lib.so", nil, offsets[1] }, { PHASES, PHASES_ID, 0x1000 }, other }
      local trace = naming.trace()
      symbols.in_files(trace, naming.rows({ "module:text", "build_id:text", "offset:uint" }, list))
      return naming.warnings(trace)
    end
    assert.equal("", warnings_with())
    assert.matches("no build id was recorded", warnings_with { built .. "/other", ID, 0 })
  end)

  it("uses the file in a deleted one's place only if its build id fits", function()
    assert.same({ false, false }, (name_offsets({}, built .. "/lib.so (deleted)", nil, offsets)))
    assert.same(
      { "shown", "hidden" },
      (name_offsets({}, built .. "/lib.so (deleted)", ID, offsets))
    )
  end)

  it("opens no pipe, device, folder or file of the kernel", function()
    local folder = host.folder()
    run("mkfifo pipe; ln -s /proc/self/maps link", folder)
    for _, path in ipairs {
      folder .. "/pipe",
      folder .. "/link",
      folder,
      "/dev/zero",
      "/sys/kernel/uevent_seqnum",
    } do
      local names, warnings = name_offsets({}, path, ID, { 0 })
      assert.same({ false }, names)
      assert.matches("(not an ordinary file)", warnings, 1, true)
    end
    for _, path in ipairs { "-", built .. "/lib.so\0", "", ("/"):rep(1 << 20) .. "x" } do
      assert.same({ false, false }, (name_offsets({}, path, "../../x", offsets)))
    end
  end)

  it("names the most sampled of many missing modules, in one warning", function()
    local trace, list =
      naming.trace(), { { "/no/hot\27.so", nil, 1 }, { "/no/hot\27.so", nil, 2 }, {} }
    for index = 1, 50 do
      table.insert(list, 1, { "/no/cold" .. index, nil, 1 })
    end
    local names =
      symbols.in_files(trace, naming.rows({ "module:text", "build_id:text", "offset:uint" }, list))
    assert.same({ 53, 0 }, { #names, names:value "count(name)" })
    assert.matches(
      "^functions have no names in hot\\%w+%.so, cold%d+, cold%d+ and 48 more %(not found%); [^\n]*%-%-symfs$",
      naming.warnings(trace)
    )
  end)

  it("refuses a --symfs that is no folder", function()
    local _, problem = pcall(name_offsets, { symfs = PHASES }, "/a", ID, { 0 })
    assert.matches("--symfs needs a folder", tostring(problem), 1, true)
  end)

  it("looks in ~/.debug, and a batch notices a file that appears or changes there", function()
    local format = [[
      local lutra, symbols = require "lutra", require "lutra.formats.common.symbols"
      local function named(trace)
        return symbols.in_files(trace, (trace.source:match(lutra.rule "{module} {build_id} {offset:int}")))
      end
      return lutra.format { summary = "Places", detect = lutra.rule "/in/{_:rest}", tables = { named = named } }]]
    local files = {
      ["own/formats/places.lua"] = format,
      ["in/a"] = ("/in/lib.so %s %d\n"):format(ID, offsets[2]),
    }
    local result = host.with_files(
      files,
      ([[
      export HOME=$PWD; cached=.debug/%s
      again() { lutra batch table --name named in/a -o out >/dev/null 2>&1; grep -c hidden out/result.csv; }
      again; mkdir -p $cached; cp %s/lib.so $cached/elf; again; cp %s/other $cached/elf; again]]):format(
        BY_ID,
        built,
        built
      )
    )
    assert.equal("0\n1\n0\n", result.out)
  end)
end)
