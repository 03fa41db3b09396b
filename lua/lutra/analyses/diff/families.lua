-- Names with ids in them, such as "doFrame 294185", differ between any two runs. Names that differ only in their ids
-- are a family. Where the runs do not all have the same names of a family, it is compared as one key, "doFrame #".
-- But the names that they share are no ids if they are nine in ten, or if they are half and one run has all the
-- names. Each of those stays a key too.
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
  local has_words = "false" -- a name that is only an id, such as a function's address, is of no family
  for _, key in ipairs(stemmed) do
    has_words = ("%s or %s ~= '#'"):format(has_words, key)
  end
  local whole = table.concat(parts, " .. '\\n' .. ")
  return rows
    :select({ _name = whole })
    :beside(families.stemmed(rows, stemmed):select { _family = whole, _has_words = has_words })
end

---@param runs lutra.RunValues[] # whose `rows` are replaced where a family varies
---@return boolean # whether any does
function families.fold(runs)
  local labels = {}
  for index, run in ipairs(runs) do
    labels[index] = labelled(run.rows, run.stemmed):with({ "_run = $index" }, { index = index })
  end
  local names = labels[1]
    :concat(table.unpack(labels, 2))
    :over({ "_family", "_run" }, "in_run = whole(count())")
    :over("_family", { "runs = whole(count_distinct(_run))", "most = whole(max(in_run))" })
    :group({ "_family", "_name" }, {
      "runs = first(runs)",
      "most = first(most)",
      "is_shared = count() == runs",
      "has_words = first(_has_words)",
    })
    :over("_family", { "shared = whole(count(is_shared))", "names = whole(count())" })
  local varying = names:where "runs > 1 and shared < names and has_words"
  if #varying == 0 then
    return false
  end
  local folded = varying
    :with({
      "are_nearly_all = 10 * shared >= 9 * names",
      "are_half_of_one_run = most == names and 2 * shared >= names",
      "is_key = is_shared and (are_nearly_all or are_half_of_one_run)",
    })
    :where "not is_key"
  for index, run in ipairs(runs) do
    local by_family =
      run.families:beside(labelled(run.families, {}):select "_family"):semi_join(varying, "_family")
    local others = run.rows:beside(labels[index]:select "_name"):anti_join(folded, "_name")
    run.rows = others:drop("_name"):concat(by_family:drop "_family")
  end
  return true
end

return families
