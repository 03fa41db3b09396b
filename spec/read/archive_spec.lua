local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"

local ANY = lutra.rule "{text:rest}"

local FILES = "mkdir d; seq 3000 >d/long; printf 'one\\ntwo\\n' >short; : >empty\n"

local PYTHON = [[
import gzip, io, tarfile, zipfile
def zip_of(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, text in members:
            archive.writestr(name, text)
    return out.getvalue()
def tar_of(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, text in members:
            header = tarfile.TarInfo(name)
            header.size = len(text)
            archive.addfile(header, io.BytesIO(text))
    return out.getvalue()
]]

-- Runs shell text that makes the file `a`, and gives its path.
local function made(script)
  local folder = host.folder()
  local result = host.shell("set -e\n" .. FILES .. script, folder)
  assert(result.status == 0, result.err)
  return folder .. "/a"
end

local function zipped(arguments)
  return made(("zip -q a.zip %s; mv a.zip a"):format(arguments))
end

local function by_python(expression)
  local program = ("%sopen('a', 'wb').write(%s)"):format(PYTHON, expression)
  return made("python3 -c " .. host.quote(program))
end

local function contents(source)
  local found = {}
  for index, member in ipairs(source:members()) do
    found[index] = { member.name, member.source:bytes() }
  end
  return found
end

local function read(path)
  return contents(lutra.source(path))
end

local function refusal(path)
  return data.failure(read, path)
end

local function numbers(count)
  local lines = {}
  for number = 1, count do
    lines[number] = number .. "\n"
  end
  return table.concat(lines)
end

local THREE = { { "short", "one\ntwo\n" }, { "empty", "" }, { "d/long", numbers(3000) } }

local function flipped(bytes, at)
  return bytes:sub(1, at - 1) .. string.char(bytes:byte(at) ~ 0x10) .. bytes:sub(at + 1)
end

describe("an archive's members", function()
  for _, way in ipairs {
    { "a stored zip", "zip -q0r a.zip short empty d; mv a.zip a" },
    { "a deflated zip", "zip -qr a.zip short empty d; mv a.zip a" },
    { "a zip64", "zip -qr -fz a.zip short empty d; mv a.zip a" },
    { "a zip of bzip2", "zip -qr -Z bzip2 a.zip short empty d; mv a.zip a" },
    { "a zip with data descriptors", "zip -qr - short empty d | cat >a" },
    { "a stored zip with data descriptors", "zip -q0r - short empty d | cat >a" },
    { "a ustar", "tar --format=ustar -cf a short empty d" },
    { "a GNU tar", "tar --format=gnu -cf a short empty d" },
    { "a pax", "tar --format=pax -cf a short empty d" },
    { "a tar.gz", "tar -czf a short empty d" },
    { "a tar.zst", "tar -c short empty d | zstd >a" },
  } do
    it("are the files of " .. way[1] .. ", in order", function()
      assert.same(THREE, read(made(way[2])))
    end)
  end

  it("are the files of a zip by Python, with each of its methods", function()
    local members = "[(name, open(name).read()) for name in ('short', 'empty', 'd/long')]"
    for _, method in ipairs { "STORED", "DEFLATED", "BZIP2", "LZMA" } do
      assert.same(THREE, read(by_python(("zip_of(%s, zipfile.ZIP_%s)"):format(members, method))))
    end
  end)

  it("are nil for anything else", function()
    for _, text in ipairs { "", "PK", "text\n", ("\0"):rep(10240), ("x"):rep(257) .. "ustar\n\n\n" } do
      assert.is_nil(lutra.source_of(text):members())
    end
    local path = zipped "short"
    assert.is_nil(lutra.source({ path, path }):members())
  end)

  it("may be none", function()
    assert.same({}, read(by_python "zip_of([])"))
    assert.same({}, read(made "mkdir e; tar -cf a e"))
  end)

  it("are found in a part of a source", function()
    local bytes = host.read(zipped "-0r short empty d")
    assert.same(THREE, contents(lutra.source_of("abc" .. bytes .. "def"):sub(4, -4)))
  end)

  it("count lines and offsets from their own start, and outlive the archive", function()
    for _, path in ipairs { zipped "d/long short", made "tar -cf a d/long short" } do
      local source = lutra.source(path):members()[2].source
      collectgarbage()
      collectgarbage()
      local name = path .. "/short"
      assert.equal(name, source.name)
      assert.same(
        { { "one", name, 1, 0 }, { "two", name, 2, 4 } },
        data.rows(source:match(ANY), "text", "file(raw)", "line(raw)", "position(raw)")
      )
      for piece in source:pieces(1) do
        assert.equal(4, #piece:bytes())
      end
      assert.equal("one\ntwo\n", source:bytes())
    end
  end)

  it("are unpacked if they are gzip or zstd", function()
    local pack = "gzip short; zstd -q d/long\n"
    local expected = { { "short.gz", THREE[1][2] }, THREE[2], { "d/long.zst", THREE[3][2] } }
    assert.same(expected, read(made(pack .. "tar -cf a short.gz empty d/long.zst")))
    assert.same(expected, read(made(pack .. "zip -q - short.gz empty d/long.zst | cat >a")))
    assert.matches(
      "/a: member 'cut': the gzip stream is cut short",
      refusal(made "gzip <d/long | head -c 999 >cut; tar -cf a short cut empty")
    )
  end)

  it("may be archives", function()
    local outer = lutra.source(made "zip -qr in.zip short empty d; tar -cf a short in.zip")
    local inner = outer:members()[2].source
    assert.same(THREE, contents(inner))
    assert.matches("/a/in.zip/short$", inner:members()[1].source.name)
  end)

  it("have the holes of sparse files filled", function()
    local script =
      "cp short s; truncate -s 1M s; cat short >>s; truncate -s 2M s; tar -Scf a s short"
    local half = "one\ntwo\n" .. ("\0"):rep((1 << 20) - 8)
    for _, format in ipairs { "gnu", "pax" } do
      local found = read(made(script .. " --format=" .. format))
      assert.is_true(found[1][2] == half .. half)
      assert.same(THREE[1], found[2])
    end
  end)

  it("leave out links, folders and pipes", function()
    local links = "ln -s short soft; ln short hard; mkfifo pipe; mkdir e\n"
    assert.same({ THREE[1] }, read(made(links .. "tar -cf a e soft short hard pipe")))
    assert.same({ THREE[1] }, read(made(links .. "zip -qy a.zip e soft short; mv a.zip a")))
    assert.same({ THREE[1] }, read(made(links .. "zip -qy a.zip soft short; mv a.zip a")))
  end)

  it("keep names that are long, not ASCII, or repeated", function()
    local long = ("folder/"):rep(60) .. "file"
    local members = ("[('%s', b'1'), ('\\u8ddf\\u8e2a', b'2'), ('x', b'3'), ('x', b'4')]"):format(
      long
    )
    for _, kind in ipairs { "zip_of", "tar_of" } do
      assert.same(
        { { long, "1" }, { "跟踪", "2" }, { "x", "3" }, { "x", "4" } },
        read(by_python(("%s(%s)"):format(kind, members)))
      )
    end
    local name = ("n"):rep(200)
    assert.same({ { name, "" } }, read(made((": >%s; tar --format=gnu -cf a n*"):format(name))))
    assert.matches(
      "name is unreadable or too long",
      refusal(by_python "tar_of([('n' * 5000, b'')])")
    )
  end)

  it("are written nowhere, whatever their names", function()
    local folder = host.folder()
    local members = ("[('../out', b'1'), ('%s/out', b'2')]"):format(folder)
    for _, kind in ipairs { "zip_of", "tar_of" } do
      local path = by_python(("%s(%s)"):format(kind, members))
      assert.same({ { "../out", "1" }, { folder .. "/out", "2" } }, read(path))
      assert.is_false(host.exists(path:gsub("a$", "../out")) or host.exists(host.root .. "/../out"))
      assert.same({}, host.list(folder))
    end
  end)

  it("have sources whose names are safe to print", function()
    local path = by_python "tar_of([('a\\x1b[2J\\n\\udcff', b'1')])"
    local member = lutra.source(path):members()[1]
    assert.equal("a\27[2J\n\xff", member.name)
    assert.equal(path .. "/a\\x1b[2J\\x0a\\xff", member.source.name)
    assert.matches(
      "member 'a\\x1b': ",
      refusal(by_python "tar_of([('a\\x1b', bytes(999))])[:1000]")
    )
  end)

  it("may be more than a process can map", function()
    local path = by_python "zip_of((str(n), gzip.compress(b'%d' % n)) for n in range(70000))"
    local members = lutra.source(path):members()
    assert.same({ 70000, "69999" }, { #members, members[70000].source:bytes() })
  end)

  it("are those that tar and unzip find in real captures", function()
    local corpus, cases = host.shared "profilers/corpus", host.shared "mobile/cases"
    if not corpus or not cases then
      return pending "needs the shared folder"
    end
    for path, extract in pairs {
      [corpus .. "/torch_jobs.tar.zst"] = "tar -xf %s",
      [corpus .. "/ascend_db.tar.zst"] = "tar -xf %s",
      [cases .. "/03_two_traces.zip"] = "python3 -m zipfile -e %s .",
    } do
      local folder = host.folder()
      assert.equal(0, host.shell(extract:format(host.quote(path)), folder).status)
      local members = lutra.source(path):members()
      assert.equal(tonumber(host.shell("find . -type f | wc -l", folder).out), #members)
      for _, member in ipairs(members) do
        assert.is_true(lutra.source(folder .. "/" .. member.name):bytes() == member.source:bytes())
      end
    end
  end)
end)

describe("an archive is refused", function()
  local EXPANDS = "it expands more than 500 times"

  it("if it is encrypted", function()
    assert.matches("/a: member 'short': it is encrypted", refusal(zipped "-P secret short"))
  end)

  it("if its method of compression is unknown", function()
    local bytes = host.read(zipped "d/long")
    bytes = bytes:gsub("(PK\3\4....)\8", "%1\6"):gsub("(PK\1\2......)\8", "%1\6")
    assert.matches(
      "member 'd/long': it is packed in a way that lutra cannot",
      refusal(host.file(bytes))
    )
  end)

  it("if its members claim too much together", function()
    assert.matches(
      "/a: member '2': " .. EXPANDS,
      refusal(by_python "zip_of((str(n), bytes(90 << 20)) for n in range(3))")
    )
    assert.matches("member 's': " .. EXPANDS, refusal(made "truncate -s 9G s; tar -Scf a s"))
  end)

  it("if compression inside it gives too much together", function()
    local bombs = "head -c 100M /dev/zero | zstd >1; cp 1 2; cp 1 3\n"
    assert.matches("member '3': " .. EXPANDS, refusal(made(bombs .. "tar -cf a 1 2 3")))
    local nested = made(bombs .. "for n in 1 2 3; do tar -cf $n.tar $n; done; tar -cf a ?.tar")
    assert.matches(EXPANDS, data.failure(contents, lutra.source(nested):members()[1].source))
    local padded = "truncate -s 200M zeros; tar -c zeros 1 | zstd >a"
    assert.matches("member '1': " .. EXPANDS, refusal(made(bombs .. padded)))
  end)

  it("if it has more than 100,000 members", function()
    local path = by_python "gzip.compress(tarfile.TarInfo('x').tobuf() * 100001 + bytes(1024), 1)"
    assert.matches("/a: it has more than 100,000 members", refusal(path))
  end)

  it("wherever it is cut", function()
    local zip, tar = host.read(zipped "short d/long"), host.read(made "tar -cf a short d/long")
    local function cut(bytes, size)
      return data.failure(contents, lutra.source_of(bytes:sub(1, size), "a"))
    end
    for size = 4, #zip - 1, 7 do
      assert.matches("^a: .*cut short or damaged", cut(zip, size))
    end
    for size = 512, 1536 + #THREE[3][2] + 511, 128 do
      assert.matches("^a: .*cut short or damaged", cut(tar, size))
    end
    assert.matches("^a: member 'd/long': ", cut(zip, 3000))
    assert.matches("^a: member 'd/long': ", cut(tar, 3000))
    assert.matches("^a: after member 'short': .*its end is missing", cut(tar, 1024))
    assert.matches("its list of members is missing", cut(zip, #zip - 5))
  end)

  it("if it is cut just after a zip that it holds", function()
    local bytes =
      host.read(made "zip -q in.zip empty; zip -q0 a.zip short in.zip d/long; mv a.zip a")
    assert.matches("cut short or damaged", refusal(host.file(bytes:sub(1, 3000))))
  end)

  it("if a zip's checksum is wrong", function()
    for _, options in ipairs { "-0", "-6" } do
      local bytes = flipped(host.read(zipped(options .. " short d/long")), 3000)
      assert.matches(
        "member 'd/long': the archive is cut short or damaged",
        refusal(host.file(bytes))
      )
    end
  end)

  it("if a tar's header is damaged or zeroed", function()
    local bytes = host.read(made "tar -cf a short d/long")
    local zeroed = bytes:sub(1, 1024) .. ("\0"):rep(4096) .. bytes:sub(5121)
    assert.matches("after member 'short': .*damaged", refusal(host.file(flipped(bytes, 1026))))
    assert.matches("after member 'short': .*damaged", refusal(host.file(zeroed)))
    assert.matches("its first header cannot be read", refusal(host.file(flipped(bytes, 2))))
  end)

  it("or gives no wrong bytes, whichever byte of a zip is flipped", function()
    for _, options in ipairs { "-0", "-6", "-fz", "-fd", "-Z bzip2" } do
      local bytes =
        host.read(made(("seq 99 >n; zip -q %s a.zip n short; mv a.zip a"):format(options)))
      local texts = { [numbers(99)] = true, [THREE[1][2]] = true }
      for at = 5, #bytes do
        local ok, found = pcall(contents, lutra.source_of(flipped(bytes, at), "a"))
        if ok then
          assert.equal(2, #found, ("%s at %d"):format(options, at))
          assert.is_true(texts[found[1][2]] and texts[found[2][2]])
        else
          assert.matches("^a: [^\n]*$", tostring(found))
        end
      end
    end
  end)
end)
