-- Events on tracks, as slices and marks. An event's `phase` is begin, end, whole or instant; any other is
-- passed over. Begins and ends pair on a stack for each `stack`, whichever threads write them.
local lutra = require "lutra"
local named_ends = require "lutra.models.common.named_ends"
local names = require "lutra.models.kernel.names"

-- stylua: ignore
local takes = {
  -- Only a whole slice has a `dur`. An async slice or a mark with no `track` is on one of its own name.
  -- Of two equal spans, the one of lower `rank` is the parent. `depth` and `self` are for a format that knows better.
  -- Slices that have a `tree` nest within that, whatever their stacks.
  -- `losses` says how often events have been missing so far, and must be equal in a begin and its end.
  track_events = { "ts", "phase", "name", "stack", required = true,
                   optional = { "dur", "category", "process", "track", "tid", "async", "args",
                                "rank", "depth", "self", "tree", "losses" } },
}

-- stylua: ignore
local gives = {
  slices = { "ts", "dur", "self", "depth", "name", "category", "process", "track", "tid", "async", "args",
             "thread", "process_name", more = true },
  marks  = { "ts", "kind", "name", "process", "track", "tid", "category", "args", "thread", "process_name" },
}

local settings = {
  ends_by_name = true, -- otherwise an end closes the innermost slice, whatever its name
  joined_args = false, -- or the columns that make `args` of a begin's own and `end_args`
}

---@type table<string, lutra.ModelMaker>
local tables = {}

---@param trace lutra.Trace
---@param edges lutra.Table
---@param verdicts lutra.Table # for each that `opens` or `closes`, whether it `is_unmatched`
---@return lutra.Table # in which those do neither
local function without_unmatched(trace, edges, verdicts)
  if verdicts:value "count(is_unmatched)" == 0 then
    return edges
  end
  edges = edges:beside(verdicts, "opens or closes")
  trace:report {
    kind = "unmatched_slices",
    message = "begins and ends that lack their other half, as the names of the ends around them show",
    rows = edges:where "is_unmatched",
  }
  return edges:with { "opens = opens and not is_unmatched", "closes = closes and not is_unmatched" }
end

---@param trace lutra.Trace
---@param events lutra.Table
---@param by_name boolean
---@return lutra.Table # with `mate`: the row of a begin's end, or of an end's begin
local function paired(trace, events, by_name)
  local edges =
    events:select("stack", "name", "opens = phase == 'begin'", "closes = phase == 'end'", "losses")
  if edges:value "count(losses)" > 0 then
    edges = edges:over({ "stack", "losses" }, "stack = first(row())")
  end
  if by_name and edges:value "count(closes and name and name ~= '')" > 0 then
    local named = edges:where("opens or closes"):with "name = if name ~= '' then name end"
    edges = without_unmatched(trace, edges, named_ends(named))
  end
  return events:beside(edges:pair({ by = "stack", open = "opens", close = "closes" }):select "mate")
end

---@param rows lutra.Table # with `mate`
---@param columns string[] # the setting `joined_args`
---@return lutra.Table
local function with_joined_args(rows, columns)
  return rows:defer("args", function(left)
    local ends = rows:pick(left, "if phase == 'begin' then mate end"):select "end_args = args"
    return left:beside(ends):with(columns)
  end)
end

---@param trace lutra.Trace
---@param events lutra.Table
---@param ends_by_name boolean
---@param joined_args string[]|false
---@return lutra.Table # the begins and whole slices, with their `dur` if they end
---@return lutra.Table # the ends that close nothing
local function begun_of(trace, events, ends_by_name, joined_args)
  if events:value "count(phase == 'begin' or phase == 'end')" == 0 then
    return events:where "phase == 'whole'", events:head(0)
  end
  local rows = paired(trace, events, ends_by_name)
  if joined_args then
    rows = with_joined_args(rows, joined_args)
  end
  local begun = rows:where "phase == 'begin' or phase == 'whole'"
  begun = begun
    :beside(events:select("_stop = ts"):drop("raw"):pick(begun, "mate"))
    :with "dur = if mate then _stop - ts else dur end"
  return begun:drop("mate", "_stop"), rows:where "phase == 'end' and not mate"
end

---A slice that never ends still counts in the depth of those inside it.
---@param begun lutra.Table
---@return lutra.Table # with `self` and `depth`
local function nested(begun)
  local spans = begun:select("ts", "dur", "stack", "rank")
  if begun:value "count(tree)" > 0 then
    spans = begun:select("ts", "dur", "stack = tree or stack", "rank")
  end
  if begun:value "count(dur)" < #begun then
    local last = begun:value "max(ts + (dur or 0))"
    spans = spans:with("dur = dur or $last + 1 - number(ts)", { last = last })
  end
  if spans:value "count(rank)" > 0 then
    spans = spans:with("number = row()"):sort("rank or 0"):nest("stack"):sort "number"
  else
    spans = spans:nest "stack"
  end
  if begun:value "count(depth or self)" == 0 then
    return begun:beside(spans:select("self", "depth"))
  end
  local rows = begun:beside(spans:select("by_time_self = self", "by_time_depth = depth"))
  return begun:beside(rows:select("self = self or by_time_self", "depth = depth or by_time_depth"))
end

---@param trace lutra.Trace
---@param rows lutra.Table
---@param own_track string # an expression for the track of a row that has none
---@return lutra.Table # with a `track`, `thread` and `process_name`
local function named(trace, rows, own_track)
  if rows:value "count(not track)" > 0 then
    rows = rows:with(("track = track or (%s)"):format(own_track))
  end
  if rows:has "thread" then
    return rows
  end
  return names.on_slices(trace, rows)
end

function tables.slices(trace, given)
  local begun, unmatched =
    begun_of(trace, given.track_events, given.ends_by_name, given.joined_args)
  local unfinished = begun:where "not dur"
  local loose = unfinished:with("kind = 'unfinished'"):concat(unmatched:with "kind = 'untimed'")
  local slices = nested(begun):drop("phase", "stack", "rank", "tree", "losses")
  if #unfinished > 0 then
    slices = slices:where "dur"
  end
  return named(trace, slices, "if async then name end"),
    named(trace, loose:by_time(), "name"):select(gives.marks)
end

function tables.marks(trace, given)
  return named(trace, given.track_events:where "phase == 'instant'", "name"):with "kind = 'instant'"
end

return lutra.model {
  summary = "Events on tracks: from begins, ends and instants to slices and marks",
  each_file = true,
  takes = takes,
  gives = gives,
  settings = settings,
  tables = tables,
}
