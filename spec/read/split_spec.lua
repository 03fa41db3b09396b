-- Pieces of a text, and the indented lines under a line.
local data = require "spec.support.data"
local lutra = require "lutra"

describe("lutra.split", function()
  local function pieces(text, spec)
    local rows = lutra.source_of(text):match(lutra.rule "{text:rest}")
    local items, parents = rows:explode("text", lutra.split(spec))
    return items:values "raw", parents:values "items"
  end

  it("gives every piece, also the empty ones", function()
    assert.same({ { "a", "", "b", "", "c" }, { 4, 1 } }, { pieces("a;;b;\nc\n", { ";" }) })
    assert.same({ "", "a", ":b" }, (pieces("::a:::b\n", { "::" })))
  end)

  it("can start with the last piece, and pass over some separators", function()
    assert.same({ "b", "a", "d", "c" }, (pieces("a;b\nc;d\n", { ";", backwards = true })))
    assert.same({ "a; b", "c", "" }, (pieces("a; b;c;\n", { ";", unless_before = " " })))
  end)

  it("needs a separator", function()
    assert.matches("must not be empty", data.failure(lutra.split, { "" }))
  end)
end)

describe("indented lines", function()
  local HEAD = lutra.rule { "head {n:int}", ignore_tabbed = true }

  local function under(text)
    return lutra
      .source_of(text)
      :match(HEAD, { quiet = true })
      :select("lines = indented(raw)")
      :values "lines"
  end

  it("are ignored by a rule that asks for it, unless they are damaged", function()
    local source = lutra.source_of "head 1\n\thead 2\n\tx\0y\n head 3\n"
    local rows, tally = source:match(HEAD, { quiet = true })
    assert.same({ 1, 3 }, rows:values "n")
    assert.same({ 2, 1, 1 }, { tally.used, tally.ignored, tally.rejected })
    local named = lutra.rule { "{name:word} {n:int}", ignore_tabbed = true }
    local kept =
      source:sift(named, { by = "name", quiet = true, { when = "head", keep = { "n" } } })
    assert.same({ 1, 3 }, kept[1]:values "n")
  end)

  it("end at a blank line, at one that is not indented, or with the text", function()
    assert.same(
      { "\ta\n  b", "", " c", "\td" },
      under "head 1\n\ta\n  b\n\n\tx\nhead 2\nhead 3\r\n c\r\nhead 4\n\td"
    )
  end)

  it("need tabs under a line that is itself indented", function()
    assert.same({ "", "\ta", "" }, under " head 1\n  head 2\n\ta\n head 3\n")
  end)

  it("may be double-spaced", function()
    assert.same({ "\ta\n\n\tb" }, under "head 1\n\n\ta\n\n\tb\n\n\n\n\tc\n")
  end)
end)
