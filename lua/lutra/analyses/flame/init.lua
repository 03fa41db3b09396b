-- What a flame graph shows: a tree of frames, in which `parent` is the number of an earlier row. The first is the root.
local folded = require "lutra.analyses.flame.folded"
local functions = require "lutra.analyses.functions"
local lutra = require "lutra"
local nested = require "lutra.analyses.flame.nested"
local sampled = require "lutra.analyses.flame.sampled"
local validate = require "lutra.analyses.common.validate"

local flame = { widest = require "lutra.analyses.flame.widest" }

---@class lutra.FlameOptions: lutra.StackOptions
---@field table? "samples"|"slices"
---@field keep_ids? boolean # do not merge the names of slices that differ only in an id

-- The values of the option `table`.
flame.TABLES = { "samples", "slices" }

local COLUMNS = { "parent", "name", "module", "kind", "self", "total", "count" }

---@param trace lutra.Trace
---@param options lutra.FlameOptions
---@return boolean # whether its stacks are drawn, and not its slices
local function draws_stacks(trace, options)
  local asks_for_stacks = options.event ~= nil or options.off_cpu == true
  if not options.table then
    return asks_for_stacks or functions.are_in(trace)
  elseif validate.choice("table", options.table, flame.TABLES) == "samples" then
    return true
  elseif asks_for_stacks then
    lutra.fail("--table slices takes no --event and no --off-cpu", 2)
  end
  return false
end

---@param frames lutra.Table
---@return lutra.Table # only their public columns and their notes
local function tidied(frames)
  return frames:select(COLUMNS):with_note(frames:notes())
end

---@param chosen lutra.Table[] # the slices of one trace or two
---@param options lutra.FlameOptions
---@return lutra.Table # the names to merge, which are the same for both
local function families_of(chosen, options)
  local names = chosen[1]:concat(table.unpack(chosen, 2)):select "name"
  if options.keep_ids then
    names = names:head(0)
  end
  return nested.families(names)
end

---@param trace lutra.Trace
---@param options? lutra.FlameOptions
---@return lutra.Table # parent, name, module, kind, self, total, count; with notes
function flame.frames(trace, options)
  options = options or {}
  if draws_stacks(trace, options) then
    return tidied(sampled.frames(trace, functions.chosen(trace, options)))
  end
  local chosen = nested.chosen(trace, options)
  return tidied(nested.frames(chosen, families_of({ chosen }, options)))
end

local UNLIKE = "%s measures %s, and %s measures %s, so they cannot be compared%s"

---@param before lutra.Trace
---@param after lutra.Trace
---@param options lutra.FlameOptions
---@return lutra.Table # the frames of the first
---@return lutra.Table # those of the second, which measure the same
local function like_frames(before, after, options)
  local function refuse(first, second, advice)
    lutra.fail(
      UNLIKE:format(before.name, lutra.show(first), after.name, lutra.show(second), advice)
    )
  end
  local has_stacks = draws_stacks(before, options)
  if has_stacks ~= draws_stacks(after, options) then
    local drawn = { [true] = "sampled stacks", [false] = "slices" }
    refuse(drawn[has_stacks], drawn[not has_stacks], "; --table slices compares their slices")
  elseif has_stacks then
    local old, new = functions.chosen(before, options), functions.chosen(after, options)
    if #old > 0 and #new > 0 and sampled.measure(old) ~= sampled.measure(new) then
      refuse(sampled.measure(old), sampled.measure(new), "; --event chooses an event")
    end
    return sampled.frames(before, old), sampled.frames(after, new)
  end
  local old, new = nested.chosen(before, options), nested.chosen(after, options)
  if old:unit "amount" ~= new:unit "amount" then
    refuse(old:unit "amount", new:unit "amount", "")
  end
  local families = families_of({ old, new }, options)
  return nested.frames(old, families), nested.frames(new, families)
end

---@param old lutra.Table
---@param new lutra.Table
---@return string[] # the notes of both, each with its run unless both have it
local function notes_of_both(old, new)
  local shared = old:without_notes(old:without_notes(new:notes()):notes()):notes()
  local notes = {}
  for _, run in ipairs { { "Before", old }, { "After", new } } do
    for _, note in ipairs(run[2]:without_notes(shared):notes()) do
      table.insert(notes, ("%s: %s"):format(run[1], note))
    end
  end
  return table.move(shared, 1, #shared, #notes + 1, notes)
end

---A frame's own width is the larger of its two self times. So what vanished has room, and the widths add up.
---@param before lutra.Trace
---@param after lutra.Trace
---@param options? lutra.FlameOptions
---@return lutra.Table # parent, name, module, kind, self, total, before, after, count_before, count_after; with notes
function flame.difference(before, after, options)
  local old, new = like_frames(before, after, options or {})
  local later = new:with({ "parent = parent + $offset", "is_after = true" }, { offset = #old })
  local merged = old:concat(later):paths("name"):group("node", {
    "parent = first(node[parent])",
    "name = first(name)",
    "module = last(module)",
    "kind = last(kind)",
    "self = max(sum(if is_after then 0 else self end), sum(if is_after then self else 0 end))",
    "self_samples = count()",
    "before = sum(if is_after then 0 else total end)",
    "after = sum(if is_after then total else 0 end)",
    "count_before = sum(if is_after then 0 else count end)",
    "count_after = sum(if is_after then count else 0 end)",
  })
  return functions
    .with_totals(merged, {})
    :select(
      "parent",
      "name",
      "module",
      "kind",
      "self",
      "total",
      "before",
      "after",
      "count_before",
      "count_after"
    )
    :with_note(notes_of_both(old, new))
end

local UNITS = { duration = "nanoseconds", ticks = "ticks" }

---@param trace lutra.Trace
---@param options? lutra.FlameOptions
---@return lutra.Table # `stack` and `weight`, with notes
function flame.folded(trace, options)
  options = options or {}
  local frames ---@type lutra.Table
  local meaning ---@type string
  if draws_stacks(trace, options) then
    local chosen = functions.chosen(trace, options)
    meaning = UNITS[chosen:unit "amount"] or ("counts of " .. sampled.measure(chosen))
    if not options.off_cpu and chosen:value "count_distinct(amount / count)" <= 1 then
      chosen, meaning = chosen:with("amount = count"):with_note(chosen:notes()), "counts of samples"
    end
    frames = sampled.frames(trace, chosen)
  else
    local chosen = nested.chosen(trace, options)
    frames = nested.frames(chosen, families_of({ chosen }, { keep_ids = true }))
    meaning = UNITS[chosen:unit "amount"]
  end
  local notes = frames:notes()
  notes[1] = ("The weights are %s."):format(meaning) -- in place of the note on self and total
  return folded(frames):with_note(notes)
end

return flame
