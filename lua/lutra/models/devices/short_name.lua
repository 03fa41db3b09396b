-- A kernel's name without its result, its template's arguments and its parameters, or the ids that HCCL appends.

---@param name string
---@return string # the name itself, if nothing would be left
return function(name)
  if not name:find "[(<]" then
    return name:match "^(hcom_%a+)__[%d_]+$" or name
  end
  -- CUTLASS has one function for all its kernels, whose own name is the template's argument.
  name = name:match "^[%w ]*cutlass::[%w_]*[kK]ernel%d*<%s*([%w_:]+)" or name
  local bare = name:gsub("%(anonymous namespace%)::", ""):gsub("<unnamed>::", "")
  bare = bare:gsub("%b()", ""):gsub("%b<>", "")
  return bare:gsub("%s*%[clone [^]]*%]", ""):match "(%S+)%s*$" or name
end
