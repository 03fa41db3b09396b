local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local ANY = lutra.rule "{text:rest}"

local failure = data.failure

describe("a source", function()
  it("gives up a last line that has no ending", function()
    local whole, cut = lutra.source_of("one\ntwo\n thr"):whole_lines()
    assert.equal("one\ntwo\n", whole:bytes())
    assert.same({ { " thr", 3 } }, data.rows(cut, "raw", "line(raw)"))
    assert.equal(2, #lutra.source_of("a\n" .. ("x"):rep(200000)):whole_lines())
    assert.equal("a\nbc", lutra.source({ host.file "a\nbc", host.file "de" }):whole_lines():bytes())
    for _, text in ipairs { "", "one\n", "one\n  " } do
      whole, cut = lutra.source_of(text):whole_lines()
      assert.same({ text }, { whole:bytes(), cut })
    end
  end)

  it("is taken in pieces of whole lines, which keep their numbers", function()
    local found = {}
    for piece in lutra.source_of("one\ntwo\nthree\nfour\nfive"):pieces(5) do
      found[#found + 1] = { piece:bytes(), piece:match(ANY):value "first(line(raw))" }
    end
    assert.same({ { "one\ntwo\n", 1 }, { "three\n", 3 }, { "four\n", 4 }, { "five", 5 } }, found)
    assert.matches("from 1 up", failure(lutra.source_of("").pieces, lutra.source_of "", 0))
  end)

  it("can be read again after its pieces' memory was given back", function()
    local text = ("a line of text\n"):rep(100000)
    for _, source in ipairs { lutra.source(host.file(text)), lutra.source_of(text) } do
      for piece in source:pieces(100000) do
        assert.equal(0, #piece:bytes() % 15)
      end
      assert.is_true(text == source:bytes())
    end
  end)

  it("is made of more files than are kept mapped", function()
    local folder, paths = host.folder(), {}
    for number = 1, 2100 do
      paths[number] = host.write(folder .. "/" .. number, number .. "\n")
    end
    local rows = lutra
      .source(paths)
      :match(lutra.rule "{n:int}")
      :with({ "own = $folder .. '/' .. n" }, { folder = folder })
    assert.equal(2100, rows:value "count(n == row() and file(raw) == own and line(raw) == 1)")
  end)

  it("unpacks several long streams, and says when a late one is damaged", function()
    local folder = host.folder()
    local script = [[seq 400000 >a; cat a a a >all
      for tool in gzip zstd; do for n in 1 2 3; do $tool <a; done >$tool; head -c -9 $tool >cut-$tool; done]]
    assert.equal(0, host.shell(script, folder).status)
    for _, tool in ipairs { "gzip", "zstd" } do
      assert.is_true(host.read(folder .. "/all") == lutra.source(folder .. "/" .. tool):bytes())
      assert.matches(
        tool .. " stream is cut short",
        failure(lutra.source, folder .. "/cut-" .. tool)
      )
    end
  end)

  it("goes on after zeros between gzip streams, and refuses one whose start is damaged", function()
    local packed = host.shell("echo line | gzip").out
    local padded = host.file(packed .. ("\0"):rep(512) .. packed .. "text\n\0\0")
    assert.equal("line\nline\ntext\n", lutra.source(padded):bytes())
    local damaged = host.file(packed .. "\x1f?" .. packed:sub(3))
    assert.matches(
      "last " .. #packed .. " bytes cannot be unpacked",
      failure(lutra.source, damaged)
    )
  end)

  it("is cut and searched as a string is", function()
    local text = "one\ntwo\nthree"
    local source = lutra.source_of("<" .. text .. ">"):sub(2, -2)
    for first = -15, 15 do
      for last = -15, 15 do
        assert.equal(text:sub(first, last), source:bytes(first, last))
      end
      assert.same({ text:find("t", first, true) }, { source:find("t", first) })
    end
  end)

  it("keeps line numbers in its parts, each of which ends a line", function()
    local source = lutra.source_of("one\ntwo\nthree\nfour", "name")
    local parts = source:sub(5, 6):join(source:sub(9)):split { 16 }
    assert.same(
      { { "tw", "name", 2 }, { "three", "name", 3 }, { "fo", "name", 4 }, { "ur", "name", 4 } },
      data.rows(parts:match(ANY), "text", "file(raw)", "line(raw)")
    )
    assert.equal(3, source:sub(9):rewrite("x"):match(ANY):value "first(line(raw))")
  end)

  it("is readable to its last byte when that ends a page", function()
    local rows = lutra.source(host.file(("x"):rep(4090) .. "\n12345")):match(lutra.rule "{n:int}")
    assert.same({ 12345 }, rows:values "n")
  end)

  it("lives as long as a column points into it", function()
    local rows = lutra.source(host.file "kept\n"):match(ANY)
    collectgarbage()
    collectgarbage()
    assert.equal("kept", rows:get "text")
  end)

  it("rejects a line that is too long for a cell, and goes on", function()
    local rows, tally = lutra.source_of(("x"):rep(1 << 24) .. "\nshort\n"):match(ANY)
    assert.same({ { "short" }, 1 }, { rows:values "text", tally.rejected })
  end)

  it("converts UTF-16 of either byte order #native", function()
    assert.equal("é😀", lutra.source_of("\xff\xfe\xe9\0\x3d\xd8\0\xde"):text():bytes())
    assert.equal("é", lutra.source_of("\xfe\xff\0\xe9"):text():bytes())
    local cut = lutra.source_of "\xff\xfea\0b"
    assert.matches("UTF%-16 text is damaged or cut at byte 4", failure(cut.text, cut))
  end)

  for _, program in ipairs { "gzip", "zstd" } do
    math.randomseed(1)
    local lines = {}
    for index = 1, 40000 do
      lines[index] = math.random(1 << 40)
    end
    local text = table.concat(lines, "\n")
    local packed = host.shell(program .. " <" .. host.file(text)).out

    it("unpacks " .. program .. ", one stream after another", function()
      assert.is_true(text .. text == lutra.source(host.file(packed .. packed)):bytes())
    end)

    it("refuses a cut or damaged " .. program .. " stream", function()
      for _, length in ipairs { 5, #packed // 2, #packed - 1 } do
        assert.matches(
          "stream is cut short",
          failure(lutra.source, host.file(packed:sub(1, length)))
        )
      end
      local flipped = packed:sub(1, 5000) .. string.char(packed:byte(5001) ~ 4) .. packed:sub(5002)
      assert.matches("stream is damaged", failure(lutra.source, host.file(flipped)))
    end)
  end
end)

it("lutra.files lists a folder in order, as deep as it is told", function()
  local folder = host.folder()
  host.shell("mkdir -p b/c .d; ln -s .. b/up; touch z a .e b/y b/c/x .d/w", folder)
  local function listed(...)
    return (
      table.concat(lutra.files(folder .. "/", ...), " "):gsub(folder:gsub("%p", "%%%0") .. "/", "")
    )
  end
  assert.same({ "a b/c/x b/y z", "a b/y z" }, { listed(), listed(2) })
  assert.matches("No such file", failure(lutra.files, folder .. "/none"))
end)
