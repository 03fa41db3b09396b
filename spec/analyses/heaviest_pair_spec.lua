local host = require "spec.support.host"
local lutra = require "lutra"
local mpi = require "lutra.analyses.mpi"

local RANKS = 4

---Gives a trace, and the bytes that it sends from each rank to each.
local function random_program()
  local patterns, lines, sent = {}, {}, {}
  for index = 1, 2 do
    patterns[index] = { math.random(0, 2), math.random(0, 2), math.random(0, 2), math.random(0, 2) }
  end
  for src = 0, RANKS - 1 do
    sent[src] = { [0] = 0, 0, 0, 0 }
    table.insert(lines, src .. " init")
    for _ = 1, math.random(0, 2) do
      local counts = patterns[math.random(2)]
      table.insert(
        lines,
        ("%d alltoallv 9 %s 9 1 1 1 1 2 2"):format(src, table.concat(counts, " "))
      )
      for dst = 0, RANKS - 1 do
        sent[src][dst] = sent[src][dst] + counts[dst + 1]
      end
    end
    for _ = 1, math.random(0, 2) do
      local dst, count = math.random(0, RANKS - 1), math.random(0, 2)
      table.insert(lines, ("%d send %d 0 %d 2"):format(src, dst, count))
      sent[src][dst] = sent[src][dst] + count
    end
  end
  return lutra.open(host.file(table.concat(lines, "\n") .. "\n")), sent
end

describe("the heaviest pair of ranks", function()
  it("is the first with the most bytes, in messages and alltoallv together #warns", function()
    math.randomseed(1)
    for _ = 1, 60 do
      local trace, sent = random_program()
      local expected = { bytes = -1 }
      for src = 0, RANKS - 1 do
        for dst = 0, RANKS - 1 do
          if sent[src][dst] > expected.bytes then
            expected = { src = src, dst = dst, bytes = sent[src][dst], ties = 0 }
          elseif sent[src][dst] == expected.bytes then
            expected.ties = expected.ties + 1
          end
        end
      end
      if expected.bytes > 0 then
        assert.same(
          expected,
          mpi.heaviest_pair(trace):select("src", "dst", "bytes", "ties"):record()
        )
      end
    end
  end)
end)
