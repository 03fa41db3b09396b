-- Puts the parts of a batch together, in the order of its traces.
local lists = require "lutra.base.lists"
local operators = require "lutra.table.expression.operators"
local store = require "lutra.cli.batch.store"
local worker = require "lutra.cli.batch.worker"

local DAMAGED = "its stored answer is damaged or gone; run the batch again"

---Tables that are to go end to end.
---@class lutra.Pile
---@field [integer] lutra.Table
---@field seen table<string, { family?: string, unit?: lutra.Unit, mixed?: true, votes?: table<string, integer> }>

---Gives each column the unit that most traces have for it; of equals, the first.
---@param pile lutra.Pile
---@param rows? lutra.Table
local function vote(pile, rows)
  for _, column in ipairs(rows and #rows > 0 and rows:columns() or {}) do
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
---@return string? # why they do not fit
local function misfit(pile, rows)
  for _, column in ipairs(rows and #rows > 0 and rows:columns() or {}) do
    local unit = (pile.seen[column.name] or {}).unit
    if unit and column.unit and column.unit ~= unit then
      return ("its %s is in %s, but that of other traces in %s"):format(
        column.name,
        column.unit,
        unit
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
  for _, column in ipairs(#rows > 0 and rows:columns() or {}) do
    local seen, family = pile.seen[column.name] or {}, operators.FAMILIES[column.type]
    seen.mixed = seen.mixed or seen.family and family and family ~= seen.family or nil
    seen.family, seen.unit = seen.family or family, seen.unit or column.unit
    pile.seen[column.name] = seen
  end
  local own = rows:has "trace" and rows:with("trace_2 = trace"):drop "trace" or rows
  pile[#pile + 1] = rows:select({ trace = "$trace" }, { trace = trace }):beside(own)
end

---A column that is numbers in one trace and text in another becomes text.
---@param pile lutra.Pile
---@return lutra.Table?
local function stacked(pile)
  ---@type lutra.Table[]
  local tables = lists.map(pile, function(rows)
    for name, seen in pairs(pile.seen) do
      rows = seen.mixed and rows:has(name) and rows:map(name, name .. ":text", tostring) or rows
    end
    return #rows > 0 and rows or nil
  end)
  return tables[1] and tables[1]:concat(table.unpack(tables, 2)) or pile[1]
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
    local problem = misfit(results, rows) or misfit(totals, total)
    add(outcomes, problem and worker.outcome("failed", problem, {}) or outcome, trace)
    if not problem then
      add(results, rows, trace)
      add(totals, total, trace)
    end
  end
  return assert(stacked(outcomes)), stacked(results), stacked(totals)
end
