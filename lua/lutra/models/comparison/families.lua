-- Names with ids in them, such as "doFrame 294185", differ between any two runs. Names that differ only in their ids
-- are a family. Where the runs do not all have the same names of a family, it is compared as one key, "doFrame #".
local families = {}

local NAMES = {
  name = true,
  short_name = true,
  thread = true,
  process_name = true,
  operator = true,
  label = true,
}

---@param rows lutra.Table
---@param by string[] # the keys
---@return string[] # those that are names
function families.keys_in(rows, by)
  local is_text, keys = {}, {}
  for _, column in ipairs(rows:columns()) do
    is_text[column.name] = column.type == "symbol" or column.type == "text"
  end
  for _, key in ipairs(by) do
    if NAMES[key] and is_text[key] then
      table.insert(keys, key)
    end
  end
  return keys
end

---@param rows lutra.Table
---@param keys string[]
---@return lutra.Table # in which those keys have # for each id
function families.stemmed(rows, keys)
  for _, key in ipairs(keys) do
    rows = rows:with { [key] = ("stem(%s)"):format(key) }
  end
  return rows
end

---@param rows lutra.Table # the keys, and `_value`
---@param stemmed string[]
---@return lutra.Table # `_name` and `_family`: all of a row's keys as one text, with their ids and without
local function labelled(rows, stemmed)
  local parts = {}
  for index, column in ipairs(rows:drop("_value"):columns()) do
    parts[index] = ("(tostring(`%s`) or '')"):format(column.name)
  end
  local whole = table.concat(parts, " .. '\\n' .. ")
  return rows
    :select({ _name = whole })
    :beside(families.stemmed(rows, stemmed):select { _family = whole })
end

---@param runs lutra.RunValues[] # whose `rows` are replaced where a family varies
---@return boolean # whether any does
function families.fold(runs)
  local labels = {}
  for index, run in ipairs(runs) do
    labels[index] = labelled(run.rows, run.stemmed):with({ "_run = $index" }, { index = index })
  end
  local varying = labels[1]
    :concat(table.unpack(labels, 2))
    :group(
      "_family",
      { "names = count_distinct(_name)", "runs = count_distinct(_run)", "rows = count()" }
    )
    :where "runs > 1 and rows < names * runs"
  if #varying == 0 then
    return false
  end
  for index, run in ipairs(runs) do
    local by_family =
      run.families:beside(labelled(run.families, {}):select "_family"):semi_join(varying, "_family")
    local others = run.rows:beside(labels[index]:select "_family"):anti_join(varying, "_family")
    run.rows = others:concat(by_family):drop "_family"
  end
  return true
end

return families
