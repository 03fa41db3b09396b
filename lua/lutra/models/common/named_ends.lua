-- Ends that name their slices. Such an end closes the innermost open slice of that name, and leaves those inside it
-- unfinished. If no open slice has the name, it closes none.

---@param edges lutra.Table # stack, opens, name
---@return table<integer, true> # the row numbers of those that pair with none
local function walk(edges)
  local stacks, is_unmatched = {}, {}
  for row, key, opens, name in edges:rows("stack", "opens", "name") do
    local stack = stacks[key] or { depths = {} }
    stacks[key] = stack
    if opens then
      table.insert(stack, { row = row, name = name or "", shadowed = stack.depths[name or ""] })
      stack.depths[name or ""] = #stack
    elseif #stack == 0 or name and not stack.depths[name] then
      is_unmatched[row] = true
    else
      local depth = name and stack.depths[name] or #stack
      while #stack >= depth do
        local slice = table.remove(stack)
        stack.depths[slice.name] = slice.shadowed
        is_unmatched[slice.row] = #stack >= depth or nil
      end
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
  local marked = edges:join(misnamed:group("stack", "is_doubtful = true"), "stack")
  local doubtful = marked:where "is_doubtful"
  local found = doubtful:select(
    { "is_unmatched = $is_unmatched[row()]" },
    { is_unmatched = walk(doubtful) }
  )
  return marked:beside(found, "is_doubtful"):select "is_unmatched = is_unmatched == true"
end
