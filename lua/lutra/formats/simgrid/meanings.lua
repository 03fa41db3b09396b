-- What distinct lines say. With many ranks, tags or sizes most lines are distinct, so a rule cuts those
-- numbers off, and lines that differ only in them are parsed as one.
local grammar = require "lutra.formats.simgrid.grammar"
local lutra = require "lutra"
local parse = require "lutra.formats.simgrid.parse"

local meanings = {}

-- A message has its peer, its tag and its count there. A wait or test has its sender, receiver and tag.
local OLD_NUMBERS = lutra.rule "{verb:word} {first:id} {last:id}{? {more}?}"
local NEW_NUMBERS = lutra.rule "{verb:word} {first:id} {middle:id} {last:id}{? {more}?}"

---@param verb string
---@return string?
local function class_of(verb)
  return (grammar.actions[verb:lower()] or {}).class
end

local CUT = {
  "is_message = (class == 'send' or class == 'recv') and first < $ranks and last > 0",
  "is_cut = is_message or not $old and (class == 'wait' or class == 'test')",
  "text = is_cut and verb .. $numbers .. (more or '') or text",
}

---@param lines lutra.Table # rank and text
---@param dialect lutra.Dialect
---@return lutra.Table # `action`, a place in the second result; and `first`, `middle` and `last`, if they are cut off
---@return lutra.Action[]
function meanings.parsed(lines, dialect)
  local actions = {}
  local rows = lines
    :select("rank", "text")
    :match("text", dialect.old and OLD_NUMBERS or NEW_NUMBERS)
    :ensure("middle")
    :map("verb", "class:text", class_of)
    :with(
      CUT,
      { ranks = dialect.ranks, old = dialect.old, numbers = dialect.old and " 0 1 " or " 0 0 1 " }
    )
    :map({ "text", dialect.padded and "rank" or nil }, "action:int", function(text, rank)
      actions[#actions + 1] = parse.action(text, dialect, rank)
      return #actions
    end)
  return rows:select(
    "action",
    "first = is_cut and first",
    "middle = is_cut and middle",
    "last = is_cut and last"
  ),
    actions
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
  COLUMNS[#COLUMNS + 1] = name .. ":int"
end

---@param action lutra.Action
---@return any ... # the COLUMNS
local function columns_of(action)
  local values, rule, fault, numbers = action.values, action.rule, action.fault or {}, {}
  for index, name in ipairs(NUMBERS) do
    numbers[index] = values[name]
  end
  local sets_type = rule.class == "init" and (values.double and grammar.DOUBLE or grammar.BYTE)
    or nil
  return action.name,
    rule.class,
    rule.async,
    rule.flow,
    values.flops,
    values.rcounts ~= nil,
    sets_type,
    fault[1],
    fault[2],
    fault[3],
    table.unpack(numbers, 1, #NUMBERS)
end

local PUT_BACK = {
  "dst = dst and (first or dst)",
  "src = src and (first or src)",
  "count = count and (last or count)",
  "rcount = rcount and (last or rcount)",
  "tag = (from and last or middle) or tag or 0",
  "from = from and (first or from)",
  "to = to and (middle or to)",
}

---@param lines lutra.Table # rank and text
---@param dialect lutra.Dialect
---@return lutra.Table # with `action`, and the COLUMNS, which are named as in the grammar
---@return lutra.Action[]
function meanings.of(lines, dialect)
  local parsed, actions = meanings.parsed(lines, dialect)
  local said = parsed:map("action", COLUMNS, function(index)
    return columns_of(actions[index])
  end)
  return lines:beside(said:with(PUT_BACK):drop("first", "middle", "last")), actions
end

---@param actions lutra.Action[]
---@return boolean
function meanings.are_padded(actions)
  for _, action in ipairs(actions) do
    if action.is_padded then
      return true
    end
  end
  return false
end

return meanings
