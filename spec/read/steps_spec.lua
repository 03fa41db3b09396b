-- Steps over bits. spec/fuzz/ctf.lua compares any steps with a plain reader.
local data = require "spec.support.data"
local lutra = require "lutra"

local NULL = data.NULL

local function walk(spec, bytes)
  local whole = data.table({ "origin:int", "to:int" }, { { 0, 8 * #bytes } })
  return lutra.source_of(bytes):walk(lutra.steps(spec), whole)
end

describe("steps over bits", function()
  it("read integers of every width at every bit, in both orders", function()
    local bytes = "\x9c\x35\xe1\x7a\x48\xd2\x0f\xb6\x63"
    for shift = 0, 7 do
      for width = 1, 64 do
        local little, big = 0, 0
        for index = 0, width - 1 do
          local byte, bit = bytes:byte((shift + index) // 8 + 1), (shift + index) % 8
          little, big = little | (byte >> bit & 1) << index, big << 1 | byte >> 7 - bit & 1
        end
        for is_big, value in pairs { [false] = little, [true] = big } do
          local integer = { "integer", width, big = is_big, signed = true, column = "n" }
          local rows = walk(
            { { { "skip", shift }, integer, { "skip", 72 - shift - width } }, columns = { "n" } },
            bytes
          )
          assert.equal((value ~ 1 << width - 1) - (1 << width - 1), rows:get "n")
        end
      end
    end
  end)

  it("carry a narrow clock over its wraps", function()
    local routine = { { "integer", 8, clock = true }, { "time", column = "t" } }
    local rows, stretches = walk({ routine, columns = { "t" } }, "\250\4\4\3")
    assert.same({ 250, 260, 260, 515 }, rows:values "t")
    assert.same(
      { { 4, 250, 515, NULL } },
      data.rows(stretches, "items", "first_time", "last_time", "fault")
    )
  end)

  it("keep the records before a fault, and say what it is and where", function()
    for fault, case in pairs {
      overrun = { { "string" } },
      no_case = { { "choose", 1, cases = {} } },
      misplaced = { { "skip", 1 }, { "string" } },
      endless = { { "repeat", 1 << 50, steps = {} } },
    } do
      local routine =
        { { "integer", 8, to = 1 }, { "choose", 1, cases = { { 0, 0, {} } }, steps = case } }
      local rows, stretches = walk({ routine }, "\0\0\7a")
      assert.same({ 2, fault, 16 }, { #rows, stretches:get "fault", stretches:get "fault_at" })
    end
  end)

  it("read records again for other columns, and give null where that fails", function()
    local records = walk({ { { "integer", 8, to = 1 }, { "skip", 8, times = 1 } } }, "\2a\0\1b")
    local again =
      { { "skip", 8 }, { "write", "<" }, { "string", write = true }, { "keep", column = "t" } }
    local rows = records:match("raw", lutra.steps { again, columns = { { "t", "text" } } })
    assert.same({ { '<"a"' }, { NULL } }, data.rows(rows, "t"))
  end)

  it("refuse a description that is wrong", function()
    local circle = {}
    circle[1] = { "repeat", 1, steps = circle }
    for message, routine in pairs {
      ["no step 'jump'"] = { { "jump" } },
      ["a size"] = { { "integer", 65 } },
      ["no column is called 'x'"] = { { "time", column = "x" } },
      ["a register is"] = { { "integer", 8, to = 256 } },
      ["overlap"] = { { "choose", 1, cases = { { 0, 5, {} }, { 5, 6, {} } } } },
      ["nested more than 100"] = circle,
    } do
      assert.matches(message, data.failure(lutra.steps, { routine }), 1, true)
    end
  end)
end)
