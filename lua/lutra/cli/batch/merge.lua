-- Puts the parts of a batch together, in the order of its traces.
local lists = require "lutra.base.lists"
local settings = require "lutra.base.settings"
local store = require "lutra.cli.batch.store"
local types = require "lutra.cli.batch.types"
local worker = require "lutra.cli.batch.worker"

local DAMAGED = "its stored answer is damaged or gone; run the batch again"
local IN_WORDS = { instant = "nanoseconds on a clock", duration = "nanoseconds" }

---Tables that are to go end to end.
---@class lutra.Pile
---@field [integer] lutra.Table
---@field seen table<string, { unit?: lutra.Unit, votes?: table<string, integer> }> # by column

---@param rows? lutra.Table
---@return lutra.ColumnInfo[] # none if there are no rows, since the units then say nothing
local function filled_columns(rows)
  if rows and #rows > 0 then
    return rows:columns()
  end
  return {}
end

---Gives each column the unit that most traces have for it; of equals, the first.
---@param pile lutra.Pile
---@param rows? lutra.Table
local function vote(pile, rows)
  for _, column in ipairs(filled_columns(rows)) do
    local seen = pile.seen[column.name] or { votes = {} }
    pile.seen[column.name] = seen
    if column.unit then
      seen.votes[column.unit] = (seen.votes[column.unit] or 0) + 1
      if not seen.unit or seen.votes[column.unit] > seen.votes[seen.unit] then
        seen.unit = column.unit
      end
    end
  end
end

---@param pile lutra.Pile
---@param rows? lutra.Table
---@return string? # why their units differ from the pile's
local function validate_units(pile, rows)
  for _, column in ipairs(filled_columns(rows)) do
    local unit = (pile.seen[column.name] or {}).unit
    if unit and column.unit and column.unit ~= unit then
      local problem = "its %s is in %s, but that of other traces in %s; give it a batch of its own"
      return problem:format(
        column.name,
        IN_WORDS[column.unit] or column.unit,
        IN_WORDS[unit] or unit
      )
    end
  end
end

---@param pile lutra.Pile
---@param rows? lutra.Table
---@param trace string
local function add(pile, rows, trace)
  if not rows then
    return
  end
  local names = rows:select({ trace = "$trace" }, { trace = trace })
  if rows:has "trace" then
    rows = rows:with("trace_2 = trace"):drop "trace"
  end
  table.insert(pile, names:beside(rows))
end

---@param pile lutra.Pile
---@param title? string # of the whole, if the user is to be told of columns that become text
---@return lutra.Table?
local function stacked(pile, title)
  local tables = {} ---@type lutra.Table[]
  for _, rows in ipairs(pile) do
    if #rows > 0 then
      table.insert(tables, rows)
    end
  end
  if #tables == 0 then
    return pile[1]
  end
  for _, name in ipairs(lists.sorted_keys(types.needing_text(tables))) do
    for index, rows in ipairs(tables) do
      if rows:has(name) then
        tables[index] = types.as_text(rows, name)
      end
    end
    if title then
      local note = "note: %s is text in %s, since no other type holds the values of all traces"
      settings.log:say(note:format(name, title))
    end
  end
  return tables[1]:concat(table.unpack(tables, 2))
end

---@param items lutra.Table # `trace` and `part`
---@return lutra.Table outcomes
---@return lutra.Table? rows
---@return lutra.Table? parts_of_total
return function(items)
  local outcomes, results, totals = { seen = {} }, { seen = {} }, { seen = {} }
  local answers = store.read_all(lists.map(items:values "part", function(part)
    return worker.file_of(part) or part
  end))
  for row = 1, #items do
    answers[row] = answers[row] or { worker.outcome("failed", DAMAGED, {}) }
    vote(results, answers[row][3])
    vote(totals, answers[row][4])
  end
  for row, trace in items:rows "trace" do
    local outcome, _, rows, total = table.unpack(answers[row])
    local problem = validate_units(results, rows) or validate_units(totals, total)
    if problem then
      add(outcomes, worker.outcome("failed", problem, {}), trace)
    else
      add(outcomes, outcome, trace)
      add(results, rows, trace)
      add(totals, total, trace)
    end
  end
  return assert(stacked(outcomes)), stacked(results, "the result"), stacked(totals)
end
