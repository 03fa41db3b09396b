-- Ends that name their slices. Such an end closes the innermost open slice of that name, and leaves those inside it
-- unfinished. If no open slice has the name, it closes none.

---The slices that are open on one stack, from the outermost.
---@class lutra.OpenSlices
---@field [integer] { row: integer, name: string, outer_depth?: integer } # the last is of the next with that name
---@field depths table<string, integer> # of the innermost slice with each name

---@param stack lutra.OpenSlices
---@param row integer
---@param name string
local function push(stack, row, name)
  table.insert(stack, { row = row, name = name, outer_depth = stack.depths[name] })
  stack.depths[name] = #stack
end

---@param stack lutra.OpenSlices
---@return integer row
local function pop(stack)
  local slice = table.remove(stack)
  stack.depths[slice.name] = slice.outer_depth
  return slice.row
end

---@param edges lutra.Table # stack, opens, name
---@return table<integer, true> # the row numbers of those that pair with none
local function walk(edges)
  local stacks, is_unmatched = {}, {}
  for row, key, opens, name in edges:rows("stack", "opens", "name") do
    local stack = stacks[key] or { depths = {} }
    stacks[key] = stack
    if opens then
      push(stack, row, name or "")
    elseif #stack == 0 or (name and not stack.depths[name]) then
      is_unmatched[row] = true
    else
      local depth = stack.depths[name] or #stack
      while #stack > depth do
        is_unmatched[pop(stack)] = true
      end
      pop(stack)
    end
  end
  return is_unmatched
end

---@param edges lutra.Table # begins and ends in order of time: `stack`, whether each `opens`, and any `name`
---@return lutra.Table # for each, whether it `is_unmatched`. Among the others, every end closes the innermost slice
return function(edges)
  local misnamed = edges
    :pair({ by = "stack", open = "opens", close = "not opens" })
    :where "not opens and mate and name and name ~= name[mate]"
  if #misnamed == 0 then
    return edges:select "is_unmatched = false"
  end
  -- Only the stacks that have such an end need the walk.
  local marked = edges:join(misnamed:group("stack", "misnamed_ends = count()"), "stack")
  local doubtful = marked:where "misnamed_ends"
  local found = doubtful:select(
    { "is_unmatched = $is_unmatched[row()]" },
    { is_unmatched = walk(doubtful) }
  )
  return marked:beside(found, "misnamed_ends"):select "is_unmatched = is_unmatched == true"
end
