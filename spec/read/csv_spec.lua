local core = require "lutra.core"
local data = require "spec.support.data"
local documents = require "spec.support.documents"
local lutra = require "lutra"

local N = data.NULL

local function read(text, spec)
  local rows, tally = lutra.source_of(text):match(lutra.csv(spec))
  return data.rows(rows), { tally.used, tally.ignored, tally.rejected }, tally
end

local SPEC = { { "n", "int" }, "note" }

describe("lutra.csv", function()
  it("finds columns by their names, and reads quoted cells", function()
    local text =
      'note,other, n \n"a,b",x,1\n"two\nlines",,2\n"say ""hi""",y," 3"\n5" disk,z,\n"",z,4\n'
    local rows, counts = read(text, SPEC)
    assert.same(
      { { 1, "a,b" }, { 2, "two\nlines" }, { 3, 'say "hi"' }, { N, '5" disk' }, { 4, N } },
      rows
    )
    assert.same({ 5, 1, 0 }, counts)
    assert.same(rows, (read(text:gsub("\n", "\r\n"), SPEC)))
    assert.same(rows, (read(text, { { "n", "int" }, { "note", "text" } })))
  end)

  it("takes another separator, other keys, and names for a missing header", function()
    assert.same(
      { { 1500000 } },
      (read("took;x\n1.5;a,b\n", { separator = ";", { "dur", "ms", key = { "time", "took" } } }))
    )
    local csv = lutra.csv { header = { "n", "note" }, table.unpack(SPEC) }
    assert.same({ { 1, "a" } }, data.rows((lutra.source_of("1,a\n"):match(csv))))
    local cells = data.table({ "line" }, { { '2,"b"' }, { "3" } })
    assert.same({ { 2, "b" }, { N, N } }, data.rows(cells:match("line", csv), "n", "note"))
  end)

  it("takes the given words for null, and a time that ends in a tab", function()
    local text = 'ts,note\n1.5\t,N/A\n"N/A",N/AB\nN/A\t,-\n'
    local rows, counts = read(text, { null = { "N/A", "-" }, { "ts", "us" }, "note" })
    assert.same({ { { 1500, N }, { N, "N/AB" }, { N, N } }, 0 }, { rows, counts[3] })
    assert.same({ { 1500, "N/A" } }, (read(text, { { "ts", "us" }, "note" })))
    assert.matches("each word for null", data.failure(lutra.csv, { "n", null = { 0 } }))
  end)

  it("ignores empty rows and a repeated header, and rejects what stands above that", function()
    local rows, counts, tally = read("7,Report\n\nn,note\n1,a\n\n,\n  \nn,note\n2,b\n", SPEC)
    assert.same({ { { 1, "a" }, { 2, "b" } }, { 2, 6, 1 } }, { rows, counts })
    assert.equal("7,Report", tally.first_rejected:get "raw")
  end)

  it("rejects a record of another length or with a wrong value, and says why", function()
    for record, cause in pairs {
      ["1"] = "fewer cells",
      ["1,a,b"] = "more or",
      ["1.5,a"] = "'n' is not of the type int",
      ['1,"a"b'] = "its byte 6",
    } do
      local rows, counts, tally = read("n,note\n" .. record .. "\n2,b\n", SPEC)
      assert.same({ { { 2, "b" } }, { 1, 1, 1 } }, { rows, counts })
      assert.matches(cause, tally._cause)
    end
  end)

  it("loses one line to a quote that is never closed", function()
    for _, later in ipairs { "3,c\n", '3,"c"\n' } do
      local rows, counts = read('n,note\n1,"a\n2,b\n' .. later, SPEC)
      assert.same({ { { 2, "b" }, { 3, "c" } }, { 2, 1, 1 } }, { rows, counts })
    end
  end)

  it("tells of a last record that may be cut", function()
    assert.equal("2,b", select(3, read("n,note\n2,b", SPEC)).unterminated:get "raw")
    assert.equal('2,"b', select(3, read('n,note\n2,"b', SPEC)).cut:get "raw")
  end)

  it("refuses a file without its header, and names the cause", function()
    assert.matches(
      "no header that names 'n', 'note' when its cells are split at ','.*n:note",
      data.failure(read, "n:note\n1:a\n", SPEC)
    )
    assert.same({ 0, 1.0 }, {
      lutra.csv(SPEC):share(lutra.source_of "n:note\n"),
      lutra.csv(SPEC):share(lutra.source_of "n,note\n1,a\n"),
    })
  end)

  it("takes the header's own separator and case, unless a separator is given", function()
    for _, text in ipairs { "n;note\n1;a\n", "N\tNOTE\n1\ta\n" } do
      assert.same({ { 1, "a" } }, data.rows((lutra.source_of(text):match(lutra.csv(SPEC)))))
    end
    local commas = lutra.csv { separator = ",", table.unpack(SPEC) }
    assert.equal(0, commas:share(lutra.source_of "n;note\n1;a\n"))
  end)

  it("reads each of several joined logs under its own header", function()
    local text = "n,note\n1,2\nn,note\n3,4\nNote,N\n5,6\nn,note\n7,8\n"
    local rows, tally = lutra.source_of(text):match(lutra.csv(SPEC))
    assert.same({ { 1, "2" }, { 3, "4" }, { 6, "5" }, { 7, "8" } }, data.rows(rows))
    assert.same({ 0, 4 }, { tally.rejected, tally.ignored })
  end)

  it("takes no line inside a cell for a header", function()
    local rows = lutra
      .source_of('n,note\n1,"a\nnote,n\nb"\nx,y\n2,c\n')
      :match(lutra.csv(SPEC), { quiet = true })
    assert.same({ 1, 2 }, rows:values "n")
  end)

  it("gives the same on any number of threads, though lines in cells look like records", function()
    local lines = { "n,note" }
    for index = 1, 300 do
      lines[index + 1] = ('%d,"%s"'):format(index, ("-1,inner\n"):rep(1500))
    end
    local jobs = core.jobs()
    finally(function()
      core.jobs(jobs)
    end)
    for _, count in ipairs { 1, 2, 7 } do
      core.jobs(count)
      local rows, tally = lutra.source_of(table.concat(lines, "\n") .. "\n"):match(lutra.csv(SPEC))
      assert.same({ 300, 0, 300 }, { #rows, tally.rejected, rows:value "count(n == row())" })
    end
  end)

  it("reads back random cells", function()
    math.randomseed(4180)
    for _ = 1, 300 do
      local text, cells = documents.csv()
      assert.same(cells, (read(text, { "a", { "b", "text" }, "c" })), text)
    end
  end)
end)
