-- The frames of a flame graph, from nested slices.
local coverage = require "lutra.analyses.coverage"
local functions = require "lutra.analyses.functions"
local slices = require "lutra.analyses.slices"

local nested = {}

local SUMMARY = "Slices: %d; self and total add up their time on all tracks."
local UNFINISHED = "Slices that never end are left out: %d."
local OVERLAP = "Slices whose children overlap each other: %d. "
  .. "The children are drawn side by side, so the total of such a slice is more than its duration."

---@param trace lutra.Trace
---@param rows lutra.Table # slices, with `_track`
---@param name string
---@return lutra.Table # the slices of that name, and those inside them
---@return string? # a note on the name
local function inside(trace, rows, name)
  local found, note = slices.named(rows, name)
  trace:need(found, ("slice '%s'"):format(name), "lutra top lists the slices")
  local outermost = found
    :select("ts", "dur", "_track", "_depth = depth", "_end = ts + dur")
    :drop("raw")
    :nest("_track")
    :where("not parent")
    :drop("depth", "parent", "self")
  return rows:enclosing(outermost, "_track"):where "ts + dur <= _end and not (depth < _depth)", note
end

---@param trace lutra.Trace
---@param options lutra.FlameOptions
---@return lutra.Table # the slices that the options choose, parents first, with `parent` and `amount`; with notes
function nested.chosen(trace, options)
  local all =
    trace:need("slices", "sampled stacks and no slices", "lutra summary shows what it has")
  local rows, repeats = trace:without_repeats(trace:owned_by(all, options))
  rows = rows:over({ "process", "track" }, "_track = first(row())")
  local note_on_name
  if options.slice then
    rows, note_on_name = inside(trace, rows, options.slice)
  end
  -- Async slices may lie within one another by chance, so one that the format does not nest stays a root.
  rows = trace:narrow(rows, options):where("dur > 0"):select {
    "ts",
    "dur",
    "_track",
    level = "depth",
    name = "tostring(name) or '[unnamed]'",
    amount = trace:measure "slices",
  }
  rows = rows:drop("raw"):sort("_track", "ts", "-dur", "level"):nest "_track"
  local notes = { SUMMARY:format(#rows), note_on_name }
  notes[#notes + 1] = slices.note_on_repeats(repeats)
  notes[#notes + 1] = coverage.note_on_slices(trace)
  local unfinished = trace.marks:value "count(kind == 'unfinished')"
  if unfinished > 0 then
    table.insert(notes, UNFINISHED:format(unfinished))
  end
  return rows:select("parent = if level ~= 0 then parent end", "name", "amount"):with_note(notes)
end

---Names that differ only in their ids are one name, with `#` for each id. A name that is only an id stays.
---@param names lutra.Table # `name`, of all the traces that are drawn together
---@return lutra.Table # each `name` that has such relatives, with their `family`
function nested.families(names)
  return names
    :distinct("name")
    :with("family = stem(name)")
    :over("family", "members = whole(count())")
    :where("members > 1 and family ~= '#'")
    :select("name", "family")
end

---@param chosen lutra.Table # from `nested.chosen`
---@param families lutra.Table
---@return lutra.Table # frames, with notes
function nested.frames(chosen, families)
  local children = chosen:group("id = parent", "in_children = sum(amount)")
  local rows = chosen:with("id = row()"):join(children, "id"):join(families, "name")
  local merged = rows:with("name = family or name"):paths("name"):group("node", {
    "parent = (first(node[parent]) or 0) + 1",
    "name = first(name)",
    "self = sum(max(amount - (in_children or 0), 0))",
    "self_samples = count()",
  })
  local root = chosen
    :group({}, { "self = zero(sum(amount))", "self_samples = count()" })
    :with { "name = 'all'", "kind = 'group'" }
  local notes = chosen:notes()
  local overlapping = rows:value "count(in_children > amount)"
  if overlapping > 0 then
    table.insert(notes, OVERLAP:format(overlapping))
  end
  if rows:value "count(family)" > 0 then
    table.insert(
      notes,
      "Names that differ only in an id are merged, with # for the id; --keep-ids keeps them apart."
    )
  end
  return functions
    .with_totals(root:concat(merged:with "kind = 'slice'"), {})
    :with({ "count = self_samples", "module = null(name)" })
    :with_note(notes)
end

return nested
