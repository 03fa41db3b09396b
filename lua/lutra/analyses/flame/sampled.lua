-- The frames of a flame graph, from sampled stacks.
local functions = require "lutra.analyses.functions"

local sampled = {}

-- The outermost function of a flawed stack is not where its thread started, so it goes under a frame that says so.
local FLAWS =
  { cut = "[cut stacks]", broken = "[broken stacks]", ["no callers"] = "[callers not recorded]" }

---@param rows lutra.Table # of `functions.chosen`
---@param name string
---@param parent? integer
---@return lutra.Table # one frame that stands for all those rows
local function group_of(rows, name, parent)
  return rows
    :group({}, { "total = sum(amount) or 0", "count = sum(count) or 0" })
    :with({ "name = $name", "kind = 'group'", "self = zero(total)" }, { name = name })
    :with { parent = tostring(parent or "null(0)") }
end

---@param frames lutra.Table
---@param parent integer # one of those
---@param tree lutra.Table # from `functions.tree`
---@return lutra.Table # the frames, and then the tree under that parent
local function grafted(frames, parent, tree)
  return frames:concat(tree:select({
    "parent = parent + $offset or $parent",
    "name",
    "module",
    "kind = if has_name then kind else 'unnamed' end",
    "self",
    "total",
    "count = total_samples",
  }, { offset = #frames, parent = parent }))
end

---@param chosen lutra.Table # from `functions.chosen`
---@return string # what the amounts are of, so that unlike ones are never compared
function sampled.measure(chosen)
  if chosen:unit "amount" == "duration" then
    return "time"
  end
  local event = chosen:value "first(event)"
  if not event then
    return "samples"
  elseif chosen:value "count(period)" == #chosen then
    return "the event " .. event
  end
  return "samples of " .. event
end

---@param trace lutra.Trace
---@param chosen lutra.Table # from `functions.chosen`
---@return lutra.Table # frames, with the notes on those rows
function sampled.frames(trace, chosen)
  local stacked = chosen:where "stack"
  local frames =
    grafted(group_of(chosen, "all"), 1, functions.tree(trace, stacked:where "not flaw"))
  for _, flaw in stacked:where("flaw"):group("flaw"):rows() do
    local rows = stacked:where("flaw == $flaw", { flaw = flaw })
    frames = frames:concat(group_of(rows, FLAWS[flaw] or ("[%s]"):format(flaw), 1))
    frames = grafted(frames, #frames, functions.tree(trace, rows))
  end
  if #stacked < #chosen then
    frames = frames:concat(group_of(chosen:where "not stack", "[no stack]", 1):with "self = total")
  end
  return frames:with_note(chosen:notes())
end

return sampled
