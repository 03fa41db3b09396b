-- Each text format, as people save it: the clean file's result, or a message that names the cause.
local host = require "spec.support.host"

-- A sample, the table to compare, and a name in it.
local FORMATS = {
  { "ftrace/25_atrace_markers.ftrace", "slices", "fetch" },
  { "ftrace/11_tracecmd_compact.txt", "sched" },
  { "pocl/basic.txt", "slices", "scale" },
  { "pocl/clock_date.txt", "slices" },
  { "pocl/pocl_text.log", "slices" },
  { "utrace/nested_labels.csv", "slices" },
  { "utrace/text_colon.txt", "slices" },
  { "utrace/whole.json", "slices" },
  { "chrome/page.json", "slices", "layout" },
  { "chrome/rank0.json", "slices" },
  { "simgrid/exchange/rank0.txt", "actions", more = "simgrid/exchange/rank1.txt" },
  { "paje/mixed.paje", "mpi_calls" },
  { "stacks/phases.folded", "stacks", "checksum" },
  { "../formats/inputs/call-stacks-and-samples.txt", "stacks", "hash_block" },
  { "../formats/inputs/kernel-stack-traces.txt", "stacks", "msleep" },
}

-- Shell text that turns `clean` into `saved`.
local SAME_RESULT = {
  CRLF = [[sed 's/$/\r/' clean >saved]],
  ["a byte-order mark"] = [[{ printf '\357\273\277'; cat clean; } >saved]],
  ["PowerShell's UTF-16"] = [[{ printf '\377\376'; sed 's/$/\r/' clean | iconv -f UTF-8 -t UTF-16LE; } >saved]],
  ["blank lines"] = [[{ echo; sed G clean; } >saved]],
  ["a prompt on top"] = [[{ echo 'me@box:~$ cat trace'; echo 'capturing... done'; cat clean; } >saved]],
  ["no final newline"] = [[head -c -1 clean >saved]],
  ["trailing blanks"] = [[sed 's/$/  /' clean >saved]],
  gzip = "gzip <clean >saved",
  ["a tar archive"] = "tar -czf saved clean",
  xz = "xz <clean >saved",
  zstd = "zstd -q <clean >saved",
  ["gzip around a byte-order mark"] = [[{ printf '\357\273\277'; cat clean; } | gzip >saved]],
}

local ODD_PATH = host.quote "-ü 'a' \"b\" $c %s/trace [1].TXT"

-- Shell text around the command, which stands for the @.
local SAME_RESULT_BY = {
  ["a pipe"] = "cat clean | @ -",
  ["a compressed pipe"] = "gzip <clean | @ -",
  ["an odd folder"] = ('p=./%s; mkdir "${p%%/*}"; cp clean "$p"; @ "$p"'):format(ODD_PATH),
  ["another locale and zone"] = "LC_ALL=de_DE.UTF-8 LANG=tr_TR.UTF-8 TZ=NZST-12NZDT @ clean",
}

local REFUSED = {
  [ [[printf 'BZh91AY&SY' | cat - clean >saved]] ] = "bzip2 %-dk saved",
}

for _, format in ipairs(FORMATS) do
  local sample, name, word = table.unpack(format)
  local clean = host.read(host.sample(sample))
    .. (format.more and host.read(host.sample(format.more)) or "")
  local script =
    "local rows = trace.%s; io.write((rows:has 'line' and rows:drop 'line' or rows):render 'jsonl')"
  local command = "lutra -e " .. host.quote(script:format(name))

  local function read(text, content)
    return host.with_files({ clean = content or clean }, (text:gsub("@ ", function()
      return command .. " "
    end)))
  end

  describe(sample, function()
    local expected = read "@ clean"

    local function expect_same(result)
      assert.matches("^{.*}\n$", expected.out)
      assert.same({ 0, expected.out }, { result.status, result.out }, result.err)
    end

    for form, text in pairs(SAME_RESULT) do
      it("is the same with " .. form, function()
        local result = read(text .. "; @ saved")
        -- In u_trace's CSV a last line with no newline cannot be told from a cut one.
        if form == "no final newline" and sample:find "%.csv$" then
          assert.matches("saved:%d+: last lines left out because they are cut", result.err)
        else
          expect_same(result)
        end
      end)
    end

    for form, text in pairs(SAME_RESULT_BY) do
      it("is the same through " .. form, function()
        expect_same(read(text))
      end)
    end

    if word then
      it("keeps a name that is not ASCII", function()
        local renamed, count = expected.out:gsub(word, "größe_图")
        assert.is_true(count > 0)
        assert.equal(renamed, read("@ clean", (clean:gsub(word, "größe_图"))).out)
      end)
    end

    it("compressed in another way is refused with the command that unpacks it", function()
      for text, message in pairs(REFUSED) do
        local result = read(text .. "; @ saved")
        assert.same({ 1, "" }, { result.status, result.out })
        assert.matches(message, result.err)
      end
    end)
  end)
end
