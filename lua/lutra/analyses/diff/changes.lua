-- Each key's change between two runs, or between two sets of runs.
local lutra = require "lutra"
local noise = require "lutra.analyses.diff.noise"

local changes = {}

---@param before lutra.RunValues[]
---@param after lutra.RunValues[]
---@return lutra.Table # the keys, `_value`, the number of the `_run`, and `_is_after`
---@return string[] # the keys' names
local function end_to_end(before, after)
  local parts, unit = {}, nil
  for _, side in ipairs { before, after } do
    for _, run in ipairs(side) do
      if #run.rows > 0 then
        local own = run.rows:unit "_value" or "none"
        if unit and own ~= unit then
          lutra.fail "only one of the traces counts ticks of unknown length, so they cannot be compared"
        end
        unit = own
      end
      local place = { run = #parts + 1, is_after = side == after }
      table.insert(parts, run.rows:with({ "_run = $run", "_is_after = $is_after" }, place))
    end
  end
  local keys = {}
  for index, column in ipairs(before[1].rows:drop("_value"):columns()) do
    keys[index] = column.name
  end
  return parts[1]:concat(table.unpack(parts, 2)), keys
end

local CHANGE = {
  "change = (after or 0) - (before or 0)",
  "percent = percent(100 * (change / abs(before)))",
}

---@param before lutra.RunValues
---@param after lutra.RunValues
---@return lutra.Table # the keys, before, after, change, percent, status; the largest change first
function changes.of_runs(before, after)
  local rows, keys = end_to_end({ before }, { after })
  return rows
    :group(keys, {
      "before = first(if not _is_after then _value end)",
      "after = first(if _is_after then _value end)",
      CHANGE[1],
      CHANGE[2],
      "status = if count(not _is_after) == 0 then 'new' elseif count(_is_after) == 0 then 'gone' end",
    })
    :sort "-abs(change)"
end

---@param rows lutra.Table # as `end_to_end` gives them, with a number for each `_key`
---@param runs { before: integer, all: integer }
---@return lutra.Table # a row for every key in every run: `_key`, `_is_after`, `_value` and `_is_there`
local function in_every_run(rows, runs)
  local numbers = lutra.builder { "_run:int" }
  for run = 1, runs.all do
    numbers:add(run)
  end
  return rows
    :group("_key")
    :cross_join(numbers:finish())
    :join(rows:select("_key", "_run", "_value", "_is_there = true"), { "_key", "_run" })
    :with("_is_after = _run > $before", runs)
end

local OF_SETS = {
  "before_runs = count(not _is_after and _is_there)",
  "after_runs = count(_is_after and _is_there)",
  "before = if before_runs > 0 then median(_before) end",
  "after = if after_runs > 0 then median(_after) end",
  "before_spread = if before then max(_before) - min(_before) end",
  "after_spread = if after then max(_after) - min(_after) end",
  "status = if before_runs == 0 then 'new' elseif after_runs == 0 then 'gone' end",
  "_inversions = sum(if not _is_after then _afters_below end)",
  "_greatest = max(_value)",
}

---A run that lacks a key has 0 of a sum or a count. Of any other figure it has none, and ranks lowest.
---@param before lutra.RunValues[]
---@param after lutra.RunValues[]
---@return lutra.Table # as `of_runs`, of medians; with each side's spread and runs, `chance` and `_greatest`
function changes.of_sets(before, after)
  local rows, keys = end_to_end(before, after)
  rows = rows:with("_row = row()"):over(keys, "_key = first(_row)")
  local all = in_every_run(rows, { before = #before, all = #before + #after })
  if before[1].adds_up then
    all = all:with "_value = _value or 0"
  end
  local figures = all
    :with({ "_before = if not _is_after then _value end", "_after = if _is_after then _value end" })
    :sort("_key", "_value ~= nil", "_value", "-_is_after")
    :over("_key", "_afters_below = count(_is_after)")
    :group("_key", OF_SETS)
    :with(CHANGE)
    :map("_inversions", "chance:float", noise.chances(#before, #after))
  return rows
    :pick(figures, "_key")
    :select(keys)
    :beside(figures:select("before", "after", "change", "percent", "status"))
    :beside(
      figures:select(
        "before_spread",
        "after_spread",
        "before_runs",
        "after_runs",
        "chance",
        "_greatest"
      )
    )
    :sort "-abs(change)"
end

return changes
