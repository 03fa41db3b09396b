local data = require "spec.support.data"
local lutra = require "lutra"

local COLUMNS = { "runner", "does", "peer", "label", "handle", "blocks", "eager", "size", "room" }
local NULL = data.NULL

-- Each move is a step of its own, so rows and moves have the same numbers.
local function moves_of(list)
  local rows = lutra.builder(COLUMNS)
  for _, move in ipairs(list) do
    local values = { move[1], move[2] }
    for index = 3, #COLUMNS do
      values[index] = move[COLUMNS[index]]
    end
    rows:add(table.unpack(values, 1, #COLUMNS))
  end
  return rows:finish():with "step = row()"
end

local function outcomes(runners, list, ...)
  local moves = moves_of(list)
  local found = lutra.rehearse(moves, moves, runners):sort("outcome", "row")
  return data.rows(found, "outcome", "row", ...)
end

describe("a rehearsal", function()
  it("finds nothing wrong with an exchange, and a deadlock if both sides wait first", function()
    local function exchange(eager)
      return {
        { 0, "give", peer = 1, blocks = true, eager = eager },
        { 0, "take", peer = 1, blocks = true },
        { 1, "give", peer = 0, blocks = true, eager = eager },
        { 1, "take", peer = 0, blocks = true },
      }
    end
    assert.same({}, outcomes(2, exchange(true)))
    assert.same(
      { { "stuck", 1, 1 }, { "stuck", 3, 0 }, { "unmet", 1, NULL }, { "unmet", 3, NULL } },
      outcomes(2, exchange(false), "awaited")
    )
  end)

  it("gives a take with no peer or label the oldest offer that fits", function()
    local moves = {
      { 0, "give", peer = 2, label = "a", size = 1 },
      { 0, "give", peer = 2, label = "b", size = 2 },
      { 1, "give", peer = 2, label = "b", size = 3 },
      { 2, "take", label = "b", room = 0 },
      { 2, "take", peer = 1, room = 0 },
      { 2, "take", room = 0 },
    }
    assert.same(
      { { "misfit", 1, 6 }, { "misfit", 2, 4 }, { "misfit", 3, 5 } },
      outcomes(3, moves, "other_row")
    )
  end)

  it("waits for the oldest or the newest offer under a handle", function()
    local function waiting(does)
      return {
        { 0, "take", peer = 1, label = "never", handle = 1 },
        { 0, "hold", handle = 1 },
        { 0, does, handle = 1 },
      }
    end
    assert.same(
      { { "stuck", 3, 1 }, { "unmet", 1, NULL } },
      outcomes(2, waiting "wait oldest", "other_row")
    )
    assert.same(
      { { "held", 1 }, { "stuck", 1 }, { "unmet", 1 } },
      outcomes(2, waiting "wait newest")
    )
  end)

  it("leaves offers filed after `finish all`, but not after `wait all`", function()
    local function after(does)
      return outcomes(1, {
        { 0, "hold", handle = 1 },
        { 0, does },
        { 0, "check", handle = 1 },
        { 0, "wait newest", handle = 1 },
        { 0, "wait newest", handle = 1 },
      })
    end
    assert.same({ { "stray", 5 } }, after "finish all")
    assert.same({ { "stray", 3 }, { "stray", 4 }, { "stray", 5 } }, after "wait all")
  end)

  it("holds a round until those that it waits for have joined", function()
    local function with_absent_third(does)
      return outcomes(3, { { 0, does, peer = 1 }, { 1, "pass", peer = 1 } }, "awaited")
    end
    assert.same({ { "stuck", 1, 2 } }, with_absent_third "meet")
    assert.same({}, with_absent_third "follow")
    local clashing = { { 0, "pass", label = "sum" }, { 1, "pass", label = "max" } }
    assert.same({ "clash", 2, 1, 1 }, outcomes(2, clashing, "other_row", "round")[1])
  end)

  it("repeats a step as often as it is named, and passes over one with no move", function()
    local moves = moves_of { { 0, "give", peer = 1 }, { 1, "take", peer = 0 } }
    local steps = data.table({ "step:int" }, { { 1 }, { 2 }, { 9 }, { 1 }, { 1 }, { 2 } })
    assert.same(
      { { "unmet", 5, 1 } },
      data.rows(lutra.rehearse(steps, moves, 2), "outcome", "row", "move")
    )
  end)

  -- With no wildcards the order of turns does not matter, so a plain loop with counters must agree.
  it("leaves the same runners stuck as a plain simulation, in random programs", function()
    math.randomseed(18)
    local stuck_in_all = 0
    for _ = 1, 200 do
      local list, queues, made = {}, { [0] = {}, {}, {} }, {}
      for _ = 1, math.random(8) do
        local from, to, label = math.random(0, 2), math.random(0, 2), math.random(2)
        local channel = ("%d %d %d"):format(from, to, label)
        for _, move in ipairs { { from, "give", peer = to }, { to, "take", peer = from } } do
          move.label, move.blocks, move.channel = label, math.random(3) == 1, channel
          table.insert(list, math.random(math.max(#list - 2, 1), #list + 1), move)
        end
      end
      for row, move in ipairs(list) do
        move.row = row
        table.insert(queues[move[1]], move)
      end
      for _ = 1, 2 * #list do
        for _, queue in pairs(queues) do
          local move = queue[1]
          if move then
            local own = move.channel .. move[2]
            local other = move.channel .. (move[2] == "give" and "take" or "give")
            move.nth = move.nth or (made[own] or 0) + 1
            made[own] = move.nth
            if not move.blocks or (made[other] or 0) >= move.nth then
              table.remove(queue, 1)
            end
          end
        end
      end
      local expected, moves = {}, moves_of(list)
      for runner = 0, 2 do
        expected[#expected + 1] = queues[runner][1] and queues[runner][1].row
      end
      table.sort(expected)
      local found = lutra.rehearse(moves, moves, 3):where "outcome == 'stuck'"
      assert.same(expected, found:sort("row"):values "row")
      stuck_in_all = stuck_in_all + #expected
    end
    assert.is_true(stuck_in_all > 50)
  end)

  it("refuses moves that it cannot make", function()
    local function refusal(runners, list)
      return data.failure(outcomes, runners, list)
    end
    assert.matches("'giv'.*give", refusal(1, { { 0, "giv" } }))
    assert.matches("move 1: its runner must be", refusal(1, { { 1, "hold" } }))
    assert.matches("move 1: its peer must be", refusal(1, { { 0, "give", peer = 1 } }))
    assert.matches("'size' must hold integers", refusal(1, { { 0, "give", size = 0.5 } }))
    local shared = moves_of({ { 0, "hold" }, { 1, "hold" } }):with "step = 1"
    assert.matches("several runners", data.failure(lutra.rehearse, shared, shared, 2))
  end)
end)
