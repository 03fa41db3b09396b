-- MPI matching, `lutra.rehearse`: checks the moves, and numbers their labels, handles and channels for the core.
local core = require "lutra.core"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local tables = require "lutra.table"

-- In the order of include/lutra/mpi_matching.h.
-- stylua: ignore
local MOVES = {
  "give", "take", "hold", "wait oldest", "wait newest", "wait all", "finish all", "check", "meet", "follow", "pass",
}
local OUTCOMES = { "stuck", "unmet", "misfit", "clash", "stray", "held" }

local KINDS = {}
for place, name in ipairs(MOVES) do
  KINDS[name] = place - 1
end

local NUMBERS = { "step", "runner", "peer", "size", "type", "room", "room_type" }
local OPTIONAL = lists.words "peer label handle blocks eager size type room room_type"
local CHANNELS = { "exact", "any_label", "any_peer", "any" }

-- In the order of src/bind/mpi_matching.c.
local FOR_CORE = lists.extend(
  lists.words "kind step runner peer label handle blocks eager size type room room_type",
  CHANNELS
)
local FROM_CORE = lists.words "outcome row move other_row other_move round awaited"

---@param rows lutra.Table
---@param name string
local function expect_integers(rows, name)
  local kind = tables.column(rows, name):type()
  if kind ~= "int" and kind ~= "null" then
    errors.misuse("in a rehearsal, the column '%s' must hold integers, not %s", name, kind)
  end
end

local FAULTS = {
  { "not (step >= 1 and step < 2147483647)", "its step must be a number from 1 up" },
  {
    "not (runner >= 0 and runner < $runners)",
    "its runner must be from 0 to one less than their number",
  },
  { "peer < 0 or peer >= $runners", "its peer must be a runner, or null" },
}

---@param moves lutra.Table # with `move` and `kind`
---@param runners integer
local function check(moves, runners)
  local unknown = moves:where "not kind"
  if #unknown > 0 then
    errors.misuse("%s", errors.unknown("move", unknown:get "does", MOVES))
  end
  for _, fault in ipairs(FAULTS) do
    local wrong = moves:where(fault[1], { runners = runners })
    if #wrong > 0 then
      errors.misuse("move %d: %s", wrong:get "move", fault[2])
    end
  end
  local shared = moves:group("step", "is_shared = min(runner) ~= max(runner)"):where "is_shared"
  if #shared > 0 then
    errors.misuse("the moves of step %d have several runners", shared:get "step")
  end
end

---@param moves lutra.Table
---@param name string
---@param owner? string # a column, within each of whose values the numbers are apart
---@return lutra.Table # in which the column holds numbers from 1, where it is not null
local function numbered(moves, name, owner)
  return moves:per({ name, owner }, function(distinct)
    return distinct:select { [name] = name .. " ~= nil and row()" }
  end)
end

---A receive listens on the channel of its runner, peer and label. A send is heard on each that fits it.
---@param moves lutra.Table
---@return lutra.Table # with the CHANNELS
local function with_channels(moves)
  local ends = moves:with {
    "sends = does == 'give'",
    "to = if sends then peer elseif does == 'take' then runner end",
    "from = if sends then runner else peer or -1 end",
    "heard_as = if sends then label else label or 0 end",
  }
  local channels =
    ends:where("does == 'take'"):group({ "to", "from", "heard_as" }):with "channel = row()"
  local function channel(keys)
    return ends:select(keys):join(channels, { "to", "from", "heard_as" }):select "channel"
  end
  local found = {
    channel { "to", "from", "heard_as" },
    channel { "to = if sends then to end", "from", "heard_as = 0" },
    channel { "to = if sends then to end", "from = -1", "heard_as" },
    channel { "to = if sends then to end", "from = -1", "heard_as = 0" },
  }
  for index, name in ipairs(CHANNELS) do
    moves = moves:beside(found[index]:select { [name] = "channel" })
  end
  return moves
end

---@param steps lutra.Table
---@param moves lutra.Table
---@param runners integer
---@return lutra.Table
return function(steps, moves, runners)
  tables.expect(steps, "the steps")
  tables.expect(moves, "the moves")
  if math.type(runners) ~= "integer" or runners < 0 or runners >= 1 << 31 then
    errors.misuse("the number of runners must be an integer from 0 up, not %s", tostring(runners))
  end
  moves = moves:ensure(table.unpack(OPTIONAL))
  expect_integers(steps, "step")
  for _, name in ipairs(NUMBERS) do
    expect_integers(moves, name)
  end
  moves = moves:with(
    { "move = row()", "kind = $kinds[does]", "blocks = not not blocks", "eager = not not eager" },
    { kinds = KINDS }
  )
  check(moves, runners)
  moves = with_channels(numbered(numbered(moves:sort "step", "label"), "handle", "runner"))
  local found = core.mpi_match(tables.column(steps, "step"), moves:_list(FOR_CORE), #moves, runners)
  return tables
    .new(#found[1], FROM_CORE, found)
    :with({ outcome = "$names[outcome]" }, { names = OUTCOMES })
    :_with_rows_of(moves:select "move", found[3])
    :_with_rows_of(moves:select "other_move = move", found[5])
end
