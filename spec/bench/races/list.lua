-- Each race makes its input in a folder, and gives its contenders: a name and a command. Ratios are
-- to the first, or to the last before them that `is_baseline`.
local races = { names = {}, by_name = {} }

function races.define(name, make)
  table.insert(races.names, name)
  races.by_name[name] = make
end

return races
