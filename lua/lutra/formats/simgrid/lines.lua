-- What distinct lines say. With many ranks, tags or sizes most lines are distinct, so a rule cuts those
-- numbers off, and lines that differ only in them are parsed as one.
local grammar = require "lutra.formats.simgrid.grammar"
local lutra = require "lutra"
local parse = require "lutra.formats.simgrid.parse"

local lines = {}

-- A message has its peer, its tag and its count there. A wait or test has its sender, receiver and tag.
local OLD_NUMBERS = lutra.rule "{verb:word} {first:id} {last:id}{? {more}?}"
local NEW_NUMBERS = lutra.rule "{verb:word} {first:id} {middle:id} {last:id}{? {more}?}"

---@param verb string
---@return string?
local function class_of(verb)
  return (grammar.actions[verb:lower()] or {}).class
end

-- `text` gets fixed `$numbers` in the place of those that are cut off.
local CUT = {
  "is_message = class in {'send', 'recv'} and first < $ranks and last > 0",
  "is_cut = is_message or (not $old and class in {'wait', 'test'})",
  "text = if is_cut then verb .. $numbers .. (more or '') else text end",
}

---@param distinct lutra.Table # rank and text
---@param dialect lutra.Dialect
---@return lutra.Table # `action`, a place in the second result; and `first`, `middle` and `last`, if they are cut off
---@return lutra.Action[]
function lines.parsed(distinct, dialect)
  local rule, numbers, inputs = NEW_NUMBERS, " 0 0 1 ", { "text" }
  if dialect.old then
    rule, numbers = OLD_NUMBERS, " 0 1 "
  end
  if dialect.padded then -- the root then writes other fields than the rest do
    inputs = { "text", "rank" }
  end
  local actions = {}
  local rows = distinct
    :select("rank", "text")
    :match("text", rule)
    :ensure("middle")
    :map("verb", "class:text", class_of)
    :with(CUT, { ranks = dialect.ranks, old = dialect.old, numbers = numbers })
    :map(inputs, "action:int", function(text, rank)
      table.insert(actions, parse.action(text, dialect, rank))
      return #actions
    end)
  rows = rows:select(
    "action",
    "first = if is_cut then first end",
    "middle = if is_cut then middle end",
    "last = if is_cut then last end"
  )
  return rows, actions
end

local NUMBERS =
  { "dst", "src", "tag", "count", "rcount", "counts", "type", "rtype", "root", "from", "to" }
local COLUMNS = {
  "name:text",
  "class:text",
  "async:bool",
  "flow:text",
  "flops:float",
  "has_rcounts:bool",
  "sets_type:int",
  "fault:text",
  "severity:text",
  "message:text",
}
for _, name in ipairs(NUMBERS) do
  table.insert(COLUMNS, name .. ":int")
end

---@param action lutra.Action
---@return any ... # the COLUMNS
local function columns_of(action)
  local values, rule, fault, numbers = action.values, action.rule, action.fault or {}, {}
  for index, name in ipairs(NUMBERS) do
    numbers[index] = values[name]
  end
  local sets_type
  if rule.class == "init" and values.double then
    sets_type = grammar.DOUBLE
  elseif rule.class == "init" then
    sets_type = grammar.BYTE
  end
  return action.name,
    rule.class,
    rule.async,
    rule.flow,
    values.flops,
    values.rcounts ~= nil,
    sets_type,
    fault.kind,
    fault.severity,
    fault.message,
    table.unpack(numbers, 1, #NUMBERS)
end

-- The numbers that were cut off go back into the arguments that the action has.
local PUT_BACK = {
  "dst = if dst then first or dst end",
  "src = if src then first or src end",
  "count = if count then last or count end",
  "rcount = if rcount then last or rcount end",
  "tag = (if from then last else middle end) or tag or 0",
  "from = if from then first or from end",
  "to = if to then middle or to end",
}

---@param distinct lutra.Table # rank and text
---@param dialect lutra.Dialect
---@return lutra.Table # with `action`, and the COLUMNS, which are named as in the grammar
---@return lutra.Action[]
function lines.with_arguments(distinct, dialect)
  local parsed, actions = lines.parsed(distinct, dialect)
  local said = parsed:map("action", COLUMNS, function(index)
    return columns_of(actions[index])
  end)
  return distinct:beside(said:with(PUT_BACK):drop("first", "middle", "last")), actions
end

---@param actions lutra.Action[]
---@return boolean
function lines.are_padded(actions)
  for _, action in ipairs(actions) do
    if action.is_padded then
      return true
    end
  end
  return false
end

return lines
