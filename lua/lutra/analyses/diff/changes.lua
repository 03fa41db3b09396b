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
      local own = #run.rows > 0 and (run.rows:unit "_value" or "none") or unit
      if unit and own ~= unit then
        lutra.fail "only one of the traces counts ticks of unknown length, so they cannot be compared"
      end
      local place = { run = #parts + 1, is_after = side == after }
      unit, parts[#parts + 1] =
        own, run.rows:with({ "_run = $run", "_is_after = $is_after" }, place)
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
      "before = first(not _is_after and _value)",
      "after = first(_is_after and _value)",
      CHANGE[1],
      CHANGE[2],
      "status = count(not _is_after) == 0 and 'new' or count(_is_after) == 0 and 'gone'",
    })
    :sort "-abs(change)"
end

---@param rows lutra.Table # as `end_to_end` gives them, with a number for each `_key`
---@param runs { before: integer, all: integer }
---@return lutra.Table # a row for every key in every run: `_key`, `_is_after`, `_value` and `_is_there`
local function in_every_run(rows, runs)
  local numbers = lutra.builder { "_run:int", "_one:int" }
  for run = 1, runs.all do
    numbers:add(run, 1)
  end
  return rows
    :group("_key")
    :with("_one = 1")
    :join(numbers:finish(), "_one")
    :join(rows:select("_key", "_run", "_value", "_is_there = true"), { "_key", "_run" })
    :with("_is_after = _run > $before", runs)
end

local OF_SETS = {
  "before_runs = count(not _is_after and _is_there)",
  "after_runs = count(_is_after and _is_there)",
  "before = before_runs > 0 and median(not _is_after and _value)",
  "after = after_runs > 0 and median(_is_after and _value)",
  "before_spread = before and max(not _is_after and _value) - min(not _is_after and _value)",
  "after_spread = after and max(_is_after and _value) - min(_is_after and _value)",
  "status = before_runs == 0 and 'new' or after_runs == 0 and 'gone'",
  "_inversions = sum(not _is_after and _afters_below)",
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
  local figures = all
    :with(before[1].adds_up and "_value = _value or 0" or {})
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
