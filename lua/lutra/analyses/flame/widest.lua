-- Makes a flame graph small enough to draw.

local DEEPEST = 500
local NARROW = "Frames that are too narrow to see, or more than %d deep, are merged into [narrow frames]: %d of %d. "
  .. "A window, --thread or --slice shows more of them."

---@param frames lutra.Table
---@return string[] # the aggregates that make one frame of several with the same parent
local function sums_for(frames)
  local sums = { "self = sum(total)" }
  for _, name in ipairs { "total", "count", "before", "after", "count_before", "count_after" } do
    if frames:has(name) then
      table.insert(sums, ("%s = sum(%s)"):format(name, name))
    end
  end
  return sums
end

---@param frames lutra.Table # in which `parent` is the `id` of another
---@return lutra.Table # each followed by those below it, children by name, and `parent` again a row's number
local function in_drawing_order(frames)
  local function renumbered(rows)
    local numbers = rows:select("parent = id", "number = row()")
    return rows:join(numbers, "parent"):with({ "parent = number", "id = row()" }):drop "number"
  end
  local by_name = renumbered(frames:sort("depth", "kind == 'merged'", "name"))
  return renumbered(by_name:preorder():sort "order"):drop("id", "order", "size", "is_repeated")
end

---No frame is wider than its parent, and the sort is stable, so a frame is only kept with its parent.
---@param frames lutra.Table # from `flame.frames` or `flame.difference`
---@param count integer # from 1
---@return lutra.Table # at most that many, and under each one frame for its other children; with `depth`, and notes
return function(frames, count)
  local all = frames:preorder():with "id = row()"
  local kept = all:where("depth < $deepest", { deepest = DEEPEST }):sort("-total"):head(count)
  if #kept == #all then
    return in_drawing_order(kept):with_note(frames:notes())
  end
  local merged = all
    :semi_join(kept, "parent = id")
    :anti_join(kept, "id")
    :group({ "parent", "depth" }, sums_for(frames))
    :with { "name = '[narrow frames]'", "kind = 'merged'" }
  return in_drawing_order(kept:concat(merged))
    :with_note(frames:notes())
    :with_note(NARROW:format(DEEPEST, #all - #kept, #all))
end
