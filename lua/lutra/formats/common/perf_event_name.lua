-- The name of one of perf's events, without what only says how it was sampled.

local MODIFIERS = ":[ukhpPGHSDIWebR]+$"

local IS_OPTION = {}
local OPTIONS =
  "call-graph freq period stack-size max-stack time inherit no-inherit overwrite no-overwrite"
for term in OPTIONS:gmatch "%S+" do
  IS_OPTION[term] = true
end

---@param spelling string # such as cycles:ppp, cpu-clock/freq=99/u or cpu_core/cycles/P
---@return string
return function(spelling)
  local head, terms = spelling:match "^([^/]+)/([^/]*)/"
  if not head then
    return (spelling:gsub(MODIFIERS, ""))
  end
  local kept = {}
  for term in terms:gsub(MODIFIERS, ""):gmatch "[^,]+" do
    if not IS_OPTION[term:match "^[^=]*"] then
      table.insert(kept, term)
    end
  end
  if #kept == 0 then
    return head
  end
  return ("%s/%s/"):format(head, table.concat(kept, ","))
end
